import { availableParallelism } from 'node:os';
import { Load, type LoadShape } from './load.ts';
import type { Scene } from './measurement.ts';
import { type Cluster, Rig } from './rig.ts';

export interface QuotaScene {
  readonly rig: Rig;
  readonly load: Load;
}

const COMMON = {
  // A periodic resync would fall into some measurements and not into others.
  resync: '1d',
  // On Lambda each invocation brings its own CPU. Here, more of them than cores would only add cold starts.
  concurrency: Math.min(Math.max(2, availableParallelism()), 10),
};

const PAD_TO_4_KB = 2500;

function quotaScene(shape: LoadShape): Scene<QuotaScene> {
  return async (bench, cleanup) => {
    const rig = await Rig.start(
      { clusters: { hub: {} }, controllers: { quota: { ...COMMON, admission: 'off' } } },
      cleanup,
    );
    // Some measurements need a quiet quota beside a busy one.
    const load = new Load(await rig.cluster('hub'), { ...shape, teams: Math.max(2, bench.scaled(shape.teams)) });
    await load.create();
    return { rig, load };
  };
}

/** 20 teams, 200 namespaces, 2,000 pods. */
export const usualLoad: Scene<QuotaScene> = quotaScene({ teams: 20, podsEach: 10 });

/** Ten times that, with pods of 4 KB. */
export const largeLoad: Scene<QuotaScene> = quotaScene({ teams: 200, podsEach: 10, padding: PAD_TO_4_KB });

/** The same pods in 1,000 namespaces. */
export const denseLoad: Scene<QuotaScene> = quotaScene({ teams: 100, podsEach: 20, padding: PAD_TO_4_KB });

export const twoClusters: Scene<{ rig: Rig; hub: Cluster; east: Cluster }> = async (_, cleanup) => {
  const controllers = {
    'service-endpoints': { ...COMMON, clusters: ['hub'] },
    'service-export': { ...COMMON, clusters: ['east'] },
    'service-import': { ...COMMON, clusters: ['hub'] },
  };
  const rig = await Rig.start({ clusters: { hub: {}, east: {} }, controllers }, cleanup);
  return { rig, hub: await rig.cluster('hub'), east: await rig.cluster('east') };
};
