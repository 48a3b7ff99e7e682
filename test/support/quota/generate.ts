import * as fc from 'fast-check';
import type { Manifest } from '../../../infra/manifests/manifest.ts';
import { claim, core, service } from './objects.ts';

/** Seeded objects that an API server accepts, with as many different ways of being counted as there are. */

/** Makes the object, given where it goes. */
export type Maker = (namespace: string, name: string) => Manifest;

export const sample = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number): T[] | Promise<T[]> =>
  fc.sample(fc.noBias(arbitrary), { seed: 7, numRuns });

const maybe = <T>(arbitrary: fc.Arbitrary<T>, oneIn = 2): fc.Arbitrary<T | undefined> =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });
const some = <const T>(...values: T[]): fc.Arbitrary<T | undefined> => fc.constantFrom(undefined, ...values);

const requests = fc.record({
  cpu: some('0', '1m', '100m', '0.25', '1', '1500m'),
  memory: some('64Mi', '100M', '1.2Gi', '12e6', '1000Ki'),
  'ephemeral-storage': some('1Gi', '300Mi'),
});
const limits = fc.record({
  cpu: some('2', '2500m'),
  memory: some('2Gi', '3G'),
  'ephemeral-storage': some('4Gi'),
  'example.com/gpu': maybe(fc.constantFrom('1', '3'), 5),
});
const resources = fc.oneof(
  { arbitrary: fc.record({ requests: maybe(requests), limits: maybe(limits) }), weight: 8 },
  { arbitrary: fc.constant({ limits: { memory: '1Gi', 'hugepages-2Mi': '6Mi' } }), weight: 1 },
);

/** What a kubelet reports of a container, which differs from its spec during a resize. */
const actual = maybe(
  fc.record({
    resources: maybe(fc.record({ requests: maybe(requests), limits: maybe(limits) })),
    allocatedResources: maybe(requests),
  }),
);

const term = fc
  .constantFrom({}, { namespaces: ['elsewhere'] }, { namespaceSelector: {} })
  .map((reach) => ({ topologyKey: 'zone', labelSelector: {}, ...reach }));
const terms = fc.oneof(
  term.map((its) => ({ requiredDuringSchedulingIgnoredDuringExecution: [its] })),
  term.map((podAffinityTerm) => ({
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm }],
  })),
);

export const pods: fc.Arbitrary<Maker> = fc
  .record({
    apps: fc.array(fc.record({ resources, actual }), { minLength: 1, maxLength: 3 }),
    inits: fc.array(fc.record({ resources, actual, restartPolicy: some('Always') }), { maxLength: 3 }),
    spec: fc.record({
      activeDeadlineSeconds: maybe(fc.constant(600), 3),
      priorityClassName: some('high', 'low'),
      runtimeClassName: maybe(fc.constant('sandboxed'), 3),
      resources: maybe(fc.constantFrom({ requests: { cpu: '16' } }, { limits: { cpu: '32', memory: '32Gi' } }), 6),
      affinity: maybe(fc.record({ podAffinity: maybe(terms), podAntiAffinity: maybe(terms) })),
    }),
    phase: fc.constantFrom('Pending', 'Running', 'Running', 'Running', 'Running', 'Succeeded', 'Failed'),
    resize: some('Deferred', 'Infeasible'),
  })
  .map(({ apps, inits, spec, phase, resize }) => {
    const specs = (list: typeof apps, role: string): object[] =>
      list.map(({ actual: _, ...rest }, i) => ({ name: `${role}-${i}`, image: 'app', ...rest }));
    const statuses = (list: typeof apps, role: string): object[] =>
      list.flatMap(({ actual: its }, i) => (its ? [{ name: `${role}-${i}`, ...its }] : []));
    const fields = {
      spec: { ...spec, containers: specs(apps, 'app'), initContainers: specs(inits, 'init') },
      status: {
        phase,
        conditions: resize && [{ type: 'PodResizePending', status: 'True', reason: resize }],
        containerStatuses: statuses(apps, 'app'),
        initContainerStatuses: statuses(inits, 'init'),
      },
    };
    return (namespace, name) => core('Pod', namespace, name, fields);
  });

export const services: fc.Arbitrary<Maker> = fc
  .tuple(fc.constantFrom('ClusterIP', 'NodePort', 'LoadBalancer'), fc.integer({ min: 1, max: 4 }), some(true, false))
  .map(([type, ports, allocates]) => (namespace, name) => {
    const spec = type === 'LoadBalancer' ? { allocateLoadBalancerNodePorts: allocates } : {};
    return service(namespace, name, type, ports, spec);
  });

const size = fc.constantFrom('1Gi', '500M', '1.2Gi', '1500m', '10Gi');
const attributes = maybe(fc.constantFrom('fast', 'slow'), 3);

export const volumeClaims: fc.Arbitrary<Maker> = fc
  .tuple(
    size,
    fc.record({ storageClassName: some('gold', 'silver', ''), volumeAttributesClassName: attributes }),
    maybe(fc.constantFrom('gold', ''), 4),
    fc.record({
      allocatedResources: maybe(fc.record({ storage: size })),
      currentVolumeAttributesClassName: attributes,
      modifyVolumeStatus: maybe(
        fc.record({ status: fc.constant('Pending'), targetVolumeAttributesClassName: attributes }),
      ),
    }),
  )
  .map(([storage, spec, oldClass, status]) => (namespace, name) => {
    const annotations = { 'volume.beta.kubernetes.io/storage-class': oldClass };
    return { ...claim(namespace, name, storage, spec), metadata: { namespace, name, annotations }, status } as Manifest;
  });

const devices = fc
  .tuple(fc.constantFrom('gpu', 'nic'), fc.constantFrom({}, { count: 3 }, { count: 7 }, { allocationMode: 'All' }))
  .map(([deviceClassName, amount]) => ({ deviceClassName, ...amount }));
const named = (list: object[]): object[] => list.map((each, i) => ({ name: `r${i}`, ...each }));
const deviceRequest = fc.oneof(
  fc.record({ exactly: devices }),
  fc.record({ firstAvailable: fc.array(devices, { minLength: 1, maxLength: 3 }).map(named) }),
);

export const deviceClaims: fc.Arbitrary<Maker> = fc
  .array(deviceRequest, { maxLength: 3 })
  .map((list) => (namespace, name) => ({
    apiVersion: 'resource.k8s.io/v1',
    kind: 'ResourceClaim',
    metadata: { namespace, name },
    spec: { devices: { requests: named(list) } },
  }));

export const others: fc.Arbitrary<Maker> = fc.constantFrom<Maker>(
  (namespace, name) => core('ConfigMap', namespace, name),
  (namespace, name) => core('Secret', namespace, name),
  (namespace, name) => ({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { namespace, name },
    spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app' }] } } },
  }),
);
