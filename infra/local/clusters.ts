import type { Manifest } from '../manifests/manifest.ts';
import type { Launch } from './launch.ts';
import { type ApiServer, type ApiServerOptions, startApiServer } from './servers/api-server.ts';
import { startEtcd } from './servers/etcd.ts';
import type { AdminAccess } from './user-context.ts';

export interface ClusterOptions {
  readonly apiServer?: Pick<ApiServerOptions, 'dualStack' | 'audit' | 'flags'>;
  /** Changes what is applied to a cluster. */
  readonly manifests?: (manifests: Manifest[]) => Manifest[];
}

export type Clusters = ReadonlyMap<string, AdminAccess | ApiServer>;

/** Starts an API server, all on one etcd, for each cluster that the user does not bring. */
export async function startClusters(launch: Launch, etcdPort: number, options: ClusterOptions): Promise<Clusters> {
  const { plan, dir, output, signal, cleanup } = launch;
  const names = Object.keys(plan.installation.settings.clusters);
  const own = names.filter((name) => !plan.userClusters.has(name));
  if (own.length === 0) return plan.userClusters;
  launch.notify(`Starting etcd and kube-apiserver for ${own.join(', ')}`);
  const etcd = await startEtcd({ dir, output, signal }, etcdPort);
  cleanup.defer(etcd.stop);
  const start = async (name: string): Promise<ApiServer> => {
    const server = await startApiServer({ ...options.apiServer, name, etcdUrl: etcd.url, dir, output, signal });
    cleanup.defer(server.stop);
    return server;
  };
  const entries = names.map(async (name) => [name, plan.userClusters.get(name) ?? (await start(name))] as const);
  return new Map(await launch.together(entries));
}
