import { test } from 'vitest';
import { expectQuietResync } from '../support/observe.ts';
import { expectSameAsKubernetes } from '../support/services/oracle.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack({ controllers: { 'service-endpoints': {} } }, { dualStack: true });

test("the Endpoints and slices of 160 Pods equal kube-controller-manager's, and a resync then writes nothing", async () => {
  await expectSameAsKubernetes(stack.hub, 160);
  await expectQuietResync(stack, 'service-endpoints', 'hub/endpoints-oracle/portless');
});
