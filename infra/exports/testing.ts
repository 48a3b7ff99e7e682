export type { PodBehaviour } from '../local/nodes/pod.ts';
export type { ClusterTools } from '../testing/cluster.ts';
export { type ControllerHarness, useControllers } from '../testing/controllers.ts';
export { type Harness, type HarnessOptions, type TestSettings, useStack } from '../testing/stack.ts';
export type { Run } from '../testing/stepped-relay.ts';
