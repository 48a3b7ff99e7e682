import type { ClusterName, Rig } from './rig.ts';
import { advanceTo, nextRevision } from './snapshot.ts';
import type { World } from './world.ts';

export interface Restore {
  /** What happens after the snapshot, and is undone. */
  lost(): Promise<unknown>;
  /** What happens once the clusters are back. */
  after?(): Promise<unknown>;
  /** The clusters that the relay reaches only when that is over, and they have passed the version that it had seen. */
  readonly overtaking?: readonly ClusterName[];
}

/** More than an API server writes as it starts, so that a restored cluster is left behind the relay. */
const LOST_REVISIONS = 300;

/** Snapshots the etcd of each cluster, and restores it. Resolves once the relay can reach them all again. */
export async function restore(rig: Rig, world: World, names: readonly ClusterName[], story: Restore): Promise<void> {
  const { lost, after, overtaking = [] } = story;
  const clusters = names.map((name) => rig.clusters[name]);
  const rollBack = await world.snapshot(names);
  for (const { etcd } of clusters) await advanceTo(etcd, (await nextRevision(etcd)) + LOST_REVISIONS);
  await lost();
  const reached = await Promise.all(clusters.map(({ etcd }) => nextRevision(etcd)));

  const reconnect = rig.wire.tap(async ({ by, to }, pass) =>
    by === 'relay' && overtaking.includes(to) ? undefined : pass(),
  );
  await rollBack();
  await after?.();
  for (const name of overtaking) await advanceTo(rig.clusters[name].etcd, reached[names.indexOf(name)] + 50);
  reconnect();
}
