import { expect, test } from 'vitest';
import { namespace, pod } from '../../infra/demo/objects.ts';
import { Ledger } from '../../shared/store/ledger.ts';
import { expectQuietResync, runs } from '../support/observe.ts';
import { core, numbered, quota, statusOf, usedOf } from '../support/quota/objects.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack({ controllers: { quota: { countable: ['widgets.example.com'] } } });

const used = (name) => expect.poll(() => usedOf(stack.hub, name));
const rows = async (name) => (await statusOf(stack.hub, name)).namespaces?.map((row) => row.namespace) ?? [];
const pods = (home, count, options) => numbered('pod', count).map((name) => pod(home, name, options));
const statusPath = (name) => `/apis/quota.openshift.io/v1/clusterresourcequotas/${name}/status`;

async function watched() {
  const { sources } = await stack.relay.readiness();
  return sources.map(({ name }) => name.split('/')[0]);
}

/** The requests that the controller makes because of `action`, as `verb resource namespace`. */
async function requestsCausedBy(action) {
  await stack.settled();
  const before = stack.hub.requests('quota').length;
  await action();
  await stack.settled();
  const requests = stack.hub.requests('quota').slice(before);
  return requests.map(({ verb, resource, namespace }) => [verb, resource, namespace].filter(Boolean).join(' '));
}

test('a namespace that is deleted or relabelled loses its row, and one that starts matching gains one', async () => {
  const { hub } = stack;
  for (const [name, count] of [
    ['moving-c', 5],
    ['moving-a', 2],
    ['moving-b', 3],
  ]) {
    await hub.apply(namespace(name, { team: 'moving' }), ...pods(name, count));
  }
  await hub.apply(quota('moving', { pods: 20 }));
  await used('moving').toEqual({ pods: '10' });
  expect(await rows('moving')).toEqual(['moving-a', 'moving-b', 'moving-c']);

  await hub.apply(namespace('moving-a', { team: 'other' }));
  await used('moving').toEqual({ pods: '8' });
  await hub.apply(namespace('moving-b', { team: 'other' }));
  await used('moving').toEqual({ pods: '5' });
  expect(await statusOf(hub, 'moving')).toEqual({
    total: { hard: { pods: '20' }, used: { pods: '5' } },
    namespaces: [{ namespace: 'moving-c', status: { hard: { pods: '20' }, used: { pods: '5' } } }],
  });

  await hub.apply(namespace('moving-b', { team: 'moving' }));
  await used('moving').toEqual({ pods: '8' });
});

test('a pod that succeeds frees its place and still counts as an object', async () => {
  await stack.hub.apply(
    namespace('done', { team: 'done' }),
    quota('done', { pods: 1, 'count/pods': 5 }),
    pod('done', 'job'),
  );
  await used('done').toEqual({ pods: '1', 'count/pods': '1' });
  await stack.hub.apply(pod('done', 'job', { status: { phase: 'Succeeded' } }));
  await used('done').toEqual({ pods: '0', 'count/pods': '1' });
});

test('a pod stuck terminating is released with no event, while another namespace changes', async () => {
  const { hub } = stack;
  await hub.apply(
    namespace('stuck-a', { team: 'stuck' }),
    namespace('stuck-b', { team: 'stuck' }),
    quota('stuck', { pods: 9 }),
  );
  await hub.apply(pod('stuck-a', 'stuck', { spec: { nodeName: 'dead' } }));
  await used('stuck').toEqual({ pods: '1' });

  const { metadata } = await hub.request('DELETE', '/api/v1/namespaces/stuck-a/pods/stuck', { gracePeriodSeconds: 2 });
  await hub.apply(...pods('stuck-b', 3));
  const byRow = async () => (await statusOf(hub, 'stuck')).namespaces.map(({ status }) => status.used.pods);
  await expect.poll(byRow).toEqual(['0', '3']);
  expect(Date.now()).toBeGreaterThan(Date.parse(metadata.deletionTimestamp) + 2000);
  await expect(hub.request('GET', '/api/v1/namespaces/stuck-a/pods/stuck')).resolves.toBeDefined();
});

test('keys follow the spec, and a namespace may fall under several quotas', async () => {
  const { hub } = stack;
  await hub.apply(
    namespace('keys', { team: 'keys' }, { owner: 'ann' }),
    ...pods('keys', 2, { requests: { cpu: '0.25' } }),
  );
  await hub.apply(
    quota('keys', { pods: 5 }),
    quota('owned', { pods: 5 }, { selector: { annotations: { owner: 'ann' } } }),
  );
  await used('owned').toEqual({ pods: '2' });
  await hub.apply(quota('keys', { pods: null, cpu: '1000m', 'limits.memory': '1Gi' }));
  await used('keys').toEqual({ cpu: '500m', 'limits.memory': '0' });
  expect((await statusOf(hub, 'keys')).total.hard).toEqual({ cpu: '1', 'limits.memory': '1Gi' });
});

test("one pod's change lists its own namespace's pods once, and one that changes no usage wakes nothing", async () => {
  const { hub } = stack;
  await hub.apply(...numbered('one', 4).map((name) => namespace(name, { team: 'one' })));
  await hub.apply(quota('one', { pods: 9, cpu: 9, services: 9, 'count/jobs.batch': 9 }));
  await used('one').toMatchObject({ pods: '0' });

  const requests = { cpu: '1' };
  const created = await requestsCausedBy(async () => {
    await hub.apply(pod('one-02', 'web', { requests }));
    await used('one').toMatchObject({ pods: '1' });
  });
  expect(created).toEqual(['get clusterresourcequotas', 'list pods one-02', 'patch clusterresourcequotas']);

  const status = { containerStatuses: [{ name: 'app', resources: { requests }, allocatedResources: requests }] };
  const started = pod('one-02', 'web', { requests, labels: { new: 'label' }, ip: '192.0.2.1', status });
  // The pod that follows on the same watch shows that the relay has seen this change.
  const followed = await requestsCausedBy(async () => {
    await hub.apply(started, pod('one-03', 'marker'));
    await used('one').toMatchObject({ pods: '2' });
  });
  expect(followed).toEqual(['get clusterresourcequotas', 'list pods one-03', 'patch clusterresourcequotas']);
});

test('the removal of a finished pod runs only the quotas that count every pod object', async () => {
  const { hub } = stack;
  const selector = { labels: { matchLabels: { team: 'spent' } } };
  const job = pod('spent', 'job', { status: { phase: 'Succeeded' } });
  await hub.apply(namespace('spent', { team: 'spent' }), job);
  await hub.apply(quota('spent', { pods: 9 }), quota('objects', { 'count/pods': 9 }, { selector }));
  await used('objects').toEqual({ 'count/pods': '1' });
  await used('spent').toEqual({ pods: '0' });
  await stack.settled();

  const before = runs(stack, 'quota').length;
  await hub.remove(job);
  await used('objects').toEqual({ 'count/pods': '0' });
  await stack.settled();
  expect(runs(stack, 'quota').slice(before)).toEqual(['hub/objects']);
});

test.each([
  ['an edited total', () => ({ total: { used: { pods: '0' } } })],
  ['a removed total', () => ({ total: { used: null } })],
  ['removed rows', () => ({ namespaces: null })],
  [
    'rows and a total that were edited to agree',
    ({ namespaces: [row] }) => ({
      total: { used: { pods: '7' } },
      namespaces: [{ ...row, status: { ...row.status, used: { pods: '7' } } }],
    }),
  ],
])('the status is repaired after %s', async (_, edit) => {
  const { hub } = stack;
  await hub.apply(namespace('edited', { team: 'edited' }), ...pods('edited', 2), quota('edited', { pods: 9 }));
  await used('edited').toEqual({ pods: '2' });
  await stack.settled();
  const right = await statusOf(hub, 'edited');
  const edited = await hub.request('PATCH', statusPath('edited'), { status: edit(right) });
  expect(edited.status).not.toEqual(right);
  await expect.poll(() => statusOf(hub, 'edited')).toEqual(right);
});

test('a kind installed later is counted, and is watched only while a quota names it', async () => {
  const { hub } = stack;
  await hub.apply(namespace('later', { team: 'later' }), quota('later', { pods: 1, 'count/widgets.example.com': 5 }));
  await expect
    .poll(() => hub.warnings('default', 'later'))
    .toEqual([expect.stringContaining('the cluster has no namespaced kind widgets.example.com')]);
  expect(await usedOf(hub, 'later')).toEqual({ pods: '0' });

  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'widgets.example.com' },
    spec: {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v2', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  };
  await hub.apply(crd);
  await used('later').toEqual({ pods: '0', 'count/widgets.example.com': '0' });
  await hub.apply({ apiVersion: 'example.com/v2', kind: 'Widget', metadata: { namespace: 'later', name: 'w' } });
  await used('later').toEqual({ pods: '0', 'count/widgets.example.com': '1' });
  expect(await watched()).toContain('widgets.example.com');
  expect(await watched()).not.toContain('configmaps');

  await hub.remove(crd);
  await used('later').toEqual({ pods: '0' });
  await expect.poll(watched).not.toContain('widgets.example.com');
});

test('an invalid selector or an uncountable key gets a Warning, and affects nothing else', async () => {
  const { hub } = stack;
  await hub.apply(namespace('bad', { team: 'bad' }), pod('bad', 'absurd', { requests: { cpu: '1e90' } }));
  await hub.apply(core('Secret', 'bad', 'token'), quota('bad', { pods: 1, secrets: 1, gpus: 1, memory: '1GB' }));
  await hub.apply(quota('empty', { pods: 1 }, { selector: { labels: {} } }));

  await used('bad').toEqual({ pods: '1' });
  await expect
    .poll(() => hub.warnings('default', 'bad'))
    .toEqual([
      expect.stringContaining('Uncountable: cannot count "gpus"'),
      expect.stringContaining('Uncountable: cannot count "memory"'),
      expect.stringContaining('add secrets to controllers.quota.countable'),
    ]);
  await expect
    .poll(() => hub.warnings('default', 'empty'))
    .toEqual([expect.stringMatching(/^ClusterResourceQuota InvalidSelector: /)]);
  expect([await rows('empty'), await usedOf(hub, 'empty')]).toEqual([[], { pods: '0' }]);
});

test('a settled cluster gets no writes, not even an Event, when every quota is counted again', async () => {
  await expectQuietResync(stack, 'quota', 'hub/keys');
});

test('a pod deleted while the relay is dead is uncounted once it is back', async () => {
  const { hub, relay } = stack;
  await hub.apply(namespace('dead', { team: 'dead' }), ...pods('dead', 2), quota('dead', { pods: 9 }));
  await used('dead').toEqual({ pods: '2' });
  await stack.settled();
  await relay.kill();
  await hub.remove(...pods('dead', 2));
  await stack.settled();
  expect(await usedOf(hub, 'dead')).toEqual({ pods: '2' });
  await relay.start();
  await used('dead').toEqual({ pods: '0' });
});

test('the ledger row of a cluster that has left the settings is deleted', async () => {
  const ledger = new Ledger(stack.backend.table, 'quota');
  await ledger.update('dropped/team', { set: { resumeAt: 'team-a' } });
  await stack.queue('quota').add('dropped/team');
  await expect.poll(() => ledger.read('dropped/team')).toBeUndefined();
});
