import { useControllers, useStack } from 'kube-outboard/testing';
import { describe, expect, test } from 'vitest';
import { Greeting } from './greeting.ts';

const settings = { controllers: { greeter: { module: './greeter.ts' } } };
const metadata = { namespace: 'default', name: 'world' };

// For behaviour: the controller runs in this process, against a real API server, and a test takes milliseconds.
describe('the controller', () => {
  const greeter = useControllers(settings);

  test('answers a Greeting, in one write', async () => {
    await greeter.settle();
    await greeter.hub.kube.create(Greeting, { metadata, spec: { name: 'world' } });
    await greeter.settle();

    expect(await greeter.hub.kube.get(Greeting, metadata)).toHaveProperty('status.text', 'Hello, world!');
    expect(greeter.hub.writes('greeter')).toHaveLength(1);
  });
});

describe('as deployed', () => {
  // For wiring: the bundles that CDK makes, under their IAM roles, beside Kubernetes' own controllers.
  const stack = useStack(settings, { realistic: true });

  test('a Greeting reaches the function', async () => {
    await stack.hub.kube.create(Greeting, { metadata, spec: { name: 'world' } });
    await expect.poll(() => stack.hub.kube.get(Greeting, metadata)).toHaveProperty('status.text', 'Hello, world!');
  });
});
