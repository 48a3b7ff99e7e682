import { KubeError } from '../../../shared/kube/errors.ts';
import type { Request } from '../../../shared/kube/transport.ts';

export const NAMESPACES = ['a', 'b'];

export const cpuOf = (pod): number => Number(pod.spec.containers[0].resources.requests.cpu);

export const withCpu = (pod, cpu: number) => ({
  ...pod,
  spec: { containers: [{ name: 'app', resources: { requests: { cpu: String(cpu) } } }] },
});

/** As much of an API server as the quota controller and its admission function read: pods, under two quotas. */
export class MemoryCluster {
  readonly pods = new Map();
  readonly quotas;
  readonly #namespaces = NAMESPACES.map((name) => ({ metadata: { name, labels: { all: 'yes', [name]: 'yes' } } }));
  #version = 1;

  /** `all` is over both namespaces, and `a` over one. */
  constructor(limits: Record<'all' | 'a', number>) {
    this.quotas = Object.entries(limits).map(([name, cpu]) => ({
      metadata: { name, uid: name, generation: 1, resourceVersion: '1' },
      spec: { selector: { labels: { matchLabels: { [name]: 'yes' } } }, quota: { hard: { cpu } } },
    }));
  }

  used(quota: string): number {
    const covered = [...this.pods.values()].filter(({ metadata }) => quota === 'all' || metadata.namespace === quota);
    return covered.reduce((total, pod) => total + cpuOf(pod), 0);
  }

  stored({ metadata }) {
    return this.pods.get(`${metadata.namespace}/${metadata.name}`);
  }

  /** Whether it was stored: a create needs its name free, and an update the version that it read. */
  write(pod): boolean {
    const { namespace, name, resourceVersion } = pod.metadata;
    if (this.stored(pod)?.metadata.resourceVersion !== resourceVersion) return false;
    const metadata = { ...pod.metadata, resourceVersion: String(++this.#version) };
    this.pods.set(`${namespace}/${name}`, { ...pod, metadata });
    return true;
  }

  delete({ metadata }): void {
    this.pods.delete(`${metadata.namespace}/${metadata.name}`);
  }

  answer({ path, method, body }: Request): string {
    const [, namespace, resource, name] = path.match(/v1(?:\/namespaces\/(\w+)(?=\/))?\/(\w+)(?:\/([^/]+))?/);
    const collections = {
      pods: [...this.pods.values()],
      namespaces: this.#namespaces,
      clusterresourcequotas: this.quotas,
    };
    const items = (collections[resource] ?? []).filter(
      ({ metadata }) => !namespace || metadata.namespace === namespace,
    );
    if (!name) return JSON.stringify({ metadata: {}, items });
    const object = items.find(({ metadata }) => metadata.name === name);
    if (!object) throw new KubeError(`"${name}" not found`, 404, 'NotFound');
    if (method === 'PATCH') {
      object.status = merged(object.status, body.status);
      object.metadata.managedFields = [{ manager: 'outboard-test', subresource: 'status' }];
    }
    return JSON.stringify(object);
  }
}

function merged(old, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const changes = Object.entries(patch).map(([key, value]) => [
    key,
    value === null ? undefined : merged(old?.[key], value),
  ]);
  return { ...old, ...Object.fromEntries(changes) };
}
