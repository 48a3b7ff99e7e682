import { expect, test } from 'vitest';
import { readZones } from './zones.ts';

const nodeOf = (name) => ({ metadata: { name, labels: { 'topology.kubernetes.io/zone': `zone-of-${name}` } } });

test.each([
  [50, { get: 50, list: 0 }],
  [51, { get: 0, list: 1 }],
])('the zones of %i Nodes, one of them gone, take the requests %j', async (count, expected) => {
  const [missing, ...names] = Array.from({ length: count }, (_, i) => `node-${i}`);
  const requests = { get: 0, list: 0 };
  const kube = {
    async get(_, { name }) {
      requests.get++;
      return name === missing ? undefined : nodeOf(name);
    },
    async *pages() {
      requests.list++;
      yield* [names.map(nodeOf), [nodeOf('idle')]];
    },
  };
  const backends = [missing, ...names, ...names].map((nodeName) => ({ nodeName }));
  const { zones } = await readZones({ kube }, backends, []);
  expect([zones, requests]).toEqual([new Map(names.map((name) => [name, `zone-of-${name}`])), expected]);
});
