import { expect, test } from 'vitest';
import { FAULTS } from '../../support/faults/faults.ts';
import { describeRig, expectRestoreMadeGood, testCrashPoints } from '../../support/faults/scenarios.ts';
import { Soak } from '../../support/faults/soak.ts';
import { STORIES } from '../../support/faults/stories.ts';

const patience = 360_000;

describeRig("all controllers beside Kubernetes' own", { timeout: 8000, patience, realistic: true }, (scene) => {
  test('a soak with every fault loses no change, deletes nothing wrongly, overlaps no runs and passes no limit', async () => {
    const soak = new Soak(scene.rig, scene.world, { seed: 1 });
    const kinds = Object.keys(FAULTS).length;
    await soak.prepare();
    while (soak.faults < 2 * kinds) await soak.round(30_000, soak.draw(3));
    expect(Math.min(soak.crowd.admitted, soak.crowd.refused)).toBeGreaterThan(0);
  });
});

// A garbage collector would make some of the writes that a crash is to fall between.
describeRig('all controllers on bare clusters', { timeout: 20_000, patience }, (scene) => {
  test.for([
    ['hub', 'is behind', []],
    ['hub', 'has passed', ['hub']],
    ['east', 'is behind', []],
    ['east', 'has passed', ['east']],
  ])('every output is right within 30 s of a restore of %s alone, which %s the old version', ([name, , overtaking]) =>
    expectRestoreMadeGood(scene, [name], overtaking),
  );

  test('every controller has its stories', () => {
    expect(new Set(STORIES.map(({ controller }) => controller))).toEqual(new Set(scene.rig.queues.keys()));
  });

  testCrashPoints(scene, STORIES);
});
