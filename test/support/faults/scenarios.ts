import { describe, expect, test } from 'vitest';
import { PROGRAMS } from '../../../infra/setup/programs.js';
import { optionalProgram } from '../programs.ts';
import { useAlone } from '../shared.ts';
import { type Restore, restore } from './restore.ts';
import { type ClusterName, type Rig, type RigOptions, startRig } from './rig.ts';
import { ETCDCTL } from './snapshot.ts';
import type { Story } from './stories.ts';
import { everyInput, forEach, Sweep, type Trial, undoing } from './sweep.ts';
import { INPUT_NAMES, stateOf } from './tenant.ts';
import { World } from './world.ts';

// What CI and the nightly run have in common. They differ in size.

interface Scene {
  readonly rig: Rig;
  readonly world: World;
}

const programs = [PROGRAMS.zookeeper, PROGRAMS.moto, ETCDCTL];
const isPossible = (await Array.fromAsync(programs, optionalProgram)).every(Boolean);

/** A suite whose tests share one rig. */
export function describeRig(name: string, options: RigOptions, define: (scene: Scene) => void): void {
  describe.skipIf(!isPossible)(name, () => {
    define(useAlone(async (dir, cleanup) => {
      const rig = await startRig(dir, cleanup, options);
      return { rig, world: new World(rig) };
    }));
  });
}

const NOTHING = Object.fromEntries(INPUT_NAMES.map((name) => [name, undefined]));
let restores = 0;

/**
 * One tenant's inputs all change, and another's are made, after a snapshot. The restore undoes that, and a third
 * tenant's are made after it.
 */
export async function expectRestoreMadeGood(
  { rig, world }: Scene,
  clusters: readonly ClusterName[],
  overtaking: Restore['overtaking'],
): Promise<void> {
  const [changed, undone, fresh] = ['changed', 'undone', 'fresh'].map((name) => `${name}${++restores}`);
  const full = stateOf(INPUT_NAMES);
  await Promise.all([world.add(changed, full), world.add(undone, NOTHING), world.add(fresh, NOTHING)]);
  await world.converged();
  const { pid } = rig.stack.relay;
  await restore(rig, world, clusters, {
    overtaking,
    async lost() {
      await Promise.all([world.change(changed, stateOf(INPUT_NAMES, 1)), world.change(undone, full)]);
      await world.converged();
    },
    after: () => world.change(fresh, full),
  });
  const backAt = Date.now();
  await world.converged();
  expect(Date.now() - backAt).toBeLessThan(30_000);
  expect(rig.stack.relay.pid).toBe(pid);
}

/** Stops a run after each write of each story. */
export function testCrashPoints(scene: Scene, stories: readonly Story[]): void {
  /** Plays the stories undisturbed, and returns those trials with a way to make one for each of their writes. */
  let rehearsal: Promise<{ sweep: Sweep; undisturbed: Trial[]; crashPoints(): Trial[] }> | undefined;
  async function rehearse() {
    const sweep = new Sweep(scene.rig, scene.world);
    const undisturbed = stories.map((story) => sweep.trial(story));
    await sweep.undisturbed(undisturbed);
    const crashPoints = () =>
      undisturbed.flatMap(({ story, writes }) => [...writes].map((_, index) => sweep.trial(story, index + 1)));
    return { sweep, undisturbed, crashPoints };
  }

  test('a reconcile that dies after any write is made good, whether its input then stays or changes back', async ({
    annotate,
  }) => {
    rehearsal ??= rehearse();
    const { sweep, crashPoints } = await rehearsal;
    const [staying, undone] = [crashPoints(), crashPoints()];
    expect(new Set(staying.map(({ story }) => story))).toEqual(new Set(stories));
    await annotate(`${stories.length} changes have ${staying.length} crash points`);

    await sweep.crash([...staying, ...undone], () =>
      forEach(undone, ({ tenant, story }) => scene.world.change(tenant, undoing(story))),
    );
    expect(scene.rig.runs.overlaps).toEqual([]);
  });

  test('nothing stale or orphaned is left by inputs that go, or are made anew, while the relay is away', async () => {
    const { rig, world } = scene;
    rehearsal ??= rehearse();
    const { sweep, undisturbed, crashPoints } = await rehearsal;
    const crashing = crashPoints();
    const remade = [...crashing, ...undisturbed];
    const deleted = sweep.trials.filter((trial) => !remade.includes(trial));

    await sweep.crash(crashing, async () => {
      await rig.stack.relay.kill();
      await forEach(remade, ({ tenant, story }) => world.change(tenant, everyInput(story), { anew: true }));
      await forEach(deleted, ({ tenant }) => world.empty(tenant));
      // The check can fail: until the relay is back, it does.
      expect((await world.differences()).join('\n')).toMatch(/^unwanted .*\(stale\)/m);
      await rig.stack.relay.start();
    });
    expect(rig.runs.overlaps).toEqual([]);
  });
}
