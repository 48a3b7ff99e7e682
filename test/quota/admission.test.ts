import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { namespace, pod } from '../../infra/demo/objects.ts';
import { parseAccount } from '../../shared/quota/account.ts';
import { Ledger } from '../../shared/store/ledger.ts';
import { claim, core, numbered, quota, service, usedOf } from '../support/quota/objects.ts';
import { FULL_SIZE } from '../support/size.ts';
import { useStack } from '../support/stack.ts';

// With `Fail`, a call that a busy machine lets time out shows as an error, and not as one admitted too many.
const stack = useStack({
  controllers: { quota: { admission: 'enforce', failurePolicy: 'Fail', requestTimeout: '15s' } },
});

const used = (name) => expect.poll(() => usedOf(stack.hub, name));
const ledger = () => new Ledger(stack.backend.table, 'quota');
const reservations = async (name) => parseAccount(await ledger().read(`hub/${name}`)).reservations.size;

const outcome = (request) =>
  request.then(
    () => 'admitted',
    (error) => (error.status === 403 ? 'refused' : error.message),
  );
const attempt = (object) => outcome(stack.hub.apply(object));

/** An API server waits 10 s for a webhook, and a slow machine cannot answer all 90 at once in that time. */
const atOnce = pLimit(FULL_SIZE ? 90 : 15);

async function race(requests) {
  const outcomes = await atOnce.map(requests, (request) => outcome(request()));
  return Object.fromEntries([...Map.groupBy(outcomes, (each) => each)].map(([each, all]) => [each, all.length]));
}

const createAll = (homes, count) =>
  numbered('pod', count).map((name, i) => () => stack.hub.apply(pod(homes[i % homes.length], name)));

/** Makes a counted quota over new namespaces, and returns their names. */
async function team(name, hard, { namespaces = 1, ...scopes } = {}) {
  const homes = numbered(name, namespaces);
  await stack.hub.apply(...homes.map((home) => namespace(home, { team: name })), quota(name, hard, scopes));
  await used(name).toBeDefined();
  return homes;
}

test('a pod that would pass the limit gets a 403 with the amounts, and one that fits is admitted', async () => {
  const [a, b] = await team('basic', { 'requests.cpu': '1', pods: 9, configmaps: 1 }, { namespaces: 2 });
  await stack.hub.apply(pod(a, 'first', { requests: { cpu: '700m' } }));
  await expect(stack.hub.apply(pod(b, 'second', { requests: { cpu: '500m' } }))).rejects.toThrow(
    /403 Forbidden: .*exceeded quota: basic, requested: requests.cpu=500m, used: requests.cpu=700m, limited: requests.cpu=1$/,
  );
  await expect(stack.hub.apply(pod(b, 'silent'))).rejects.toThrow(
    'failed quota: basic: must specify requests.cpu for: app',
  );
  expect(await attempt(pod(b, 'second', { requests: { cpu: '300m' } }))).toBe('admitted');

  await stack.hub.apply(quota('basic', { 'requests.cpu': '100m' }));
  await expect.poll(() => attempt(core('ConfigMap', a, 'settings'))).toBe('admitted');
  expect(await attempt(core('ConfigMap', b, 'more'))).toBe('refused');
});

test('of 90 creates racing for 20 places exactly 20 are admitted, and a freed place can be taken', async ({
  annotate,
}) => {
  const homes = await team('race', { pods: 20 }, { namespaces: 9 });
  const startedAt = Date.now();
  expect(await race(createAll(homes, 90))).toEqual({ admitted: 20, refused: 70 });
  await annotate(`all 90 were answered in ${Date.now() - startedAt} ms`);
  await used('race').toEqual({ pods: '20' });
  await expect.poll(() => reservations('race')).toBe(0);

  const { items } = await stack.hub.request('GET', '/api/v1/pods');
  const { metadata } = items.find((each) => homes.includes(each.metadata.namespace));
  const deletedAt = Date.now();
  await stack.hub.remove(pod(metadata.namespace, metadata.name));
  await expect.poll(() => attempt(pod(homes[0], 'successor'))).toBe('admitted');
  await annotate(`the freed place was taken in ${Date.now() - deletedAt} ms`);
  expect(await attempt(pod(homes[1], 'one-too-many'))).toBe('refused');
});

test('of 90 claims racing to grow into room for 20, exactly 20 do', async () => {
  const { hub } = stack;
  await hub.apply({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'growing' },
    provisioner: 'example.com/none',
    allowVolumeExpansion: true,
  });
  const homes = await team('grow', { 'requests.storage': '130Gi' }, { namespaces: 3 });
  const claims = numbered('claim', 90).map((name, i) =>
    claim(homes[i % 3], name, '1Gi', { storageClassName: 'growing' }),
  );
  await atOnce.map(claims, (each) => hub.apply({ ...each, status: { phase: 'Bound' } }));

  const growths = claims.map(
    ({ metadata }) =>
      () =>
        hub.request('PATCH', `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${metadata.name}`, {
          spec: { resources: { requests: { storage: '3Gi' } } },
        }),
  );
  expect(await race(growths)).toEqual({ admitted: 20, refused: 70 });
  await used('grow').toEqual({ 'requests.storage': '130Gi' });
  await expect.poll(() => reservations('grow')).toBe(0);
});

test('across two quotas, requests that one refuses cost the other no place', async () => {
  const { hub } = stack;
  const homes = await team('all', { pods: 20 }, { namespaces: 3 });
  const inner = homes.slice(0, 2);
  await hub.apply(...inner.map((home) => namespace(home, { inner: 'yes' })));
  await hub.apply(quota('inner', { pods: 5 }, { selector: { labels: { matchLabels: { inner: 'yes' } } } }));
  await used('inner').toEqual({ pods: '0' });

  expect(await race(createAll(homes, 90))).toEqual({ admitted: 20, refused: 70 });
  await used('all').toEqual({ pods: '20' });
  await stack.settled();
  expect(Number((await usedOf(hub, 'inner')).pods)).toBeLessThanOrEqual(5);
  expect([await reservations('all'), await reservations('inner')]).toEqual([0, 0]);
});

test('a quota created over namespaces that are full admits nothing, from its first moment', async () => {
  const homes = numbered('full', 3);
  await stack.hub.apply(...homes.flatMap((home) => [namespace(home, { team: 'full' }), pod(home, 'old')]));
  await stack.hub.apply(quota('full', { pods: 3 }));
  expect(await race(createAll(homes, 12))).toEqual({ refused: 12 });
});

test('a namespace can be used from the moment that it joins, and is judged with what it brings', async () => {
  const { hub } = stack;
  await team('join', { pods: 2 });
  await hub.apply(namespace('join-new', { team: 'join' }));
  expect(await attempt(pod('join-new', 'first'))).toBe('admitted');
  await hub.apply(namespace('join-old'), pod('join-old', 'old'), namespace('join-old', { team: 'join' }));
  expect(await attempt(pod('join-old', 'third'))).toBe('refused');
});

test('a resize, and an update that moves a pod into a scope, are judged too', async () => {
  const { hub } = stack;
  const [home] = await team('resize', { cpu: '1' });
  const selector = { labels: { matchLabels: { team: 'resize' } } };
  await hub.apply(quota('no-deadlines', { pods: 0 }, { selector, scopes: ['Terminating'] }));
  await used('no-deadlines').toBeDefined();
  await hub.apply(pod(home, 'web', { requests: { cpu: '500m' } }));

  const path = `/api/v1/namespaces/${home}/pods/web`;
  async function resize(cpu) {
    const { spec } = await hub.request('GET', path);
    const containers = [{ ...spec.containers[0], resources: { requests: { cpu } } }];
    return outcome(hub.request('PATCH', `${path}/resize`, { spec: { containers } }));
  }
  expect([await resize('1001m'), await resize('1'), await resize('200m')]).toEqual(['refused', 'admitted', 'admitted']);

  const [{ name, image }] = (await hub.request('GET', path)).spec.containers;
  const containerStatuses = [{ name, image, resources: { requests: { cpu: '100m' } } }];
  const conditions = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];
  await hub.request('PATCH', `${path}/status`, { status: { containerStatuses, conditions } });
  await used('resize').toEqual({ cpu: '100m' });
  expect(await resize('2')).toBe('refused');

  await expect(hub.request('PATCH', path, { spec: { activeDeadlineSeconds: 60 } })).rejects.toThrow(
    'exceeded quota: no-deadlines',
  );
});

test('a quota that is over on node ports admits a ClusterIP Service and refuses a NodePort', async () => {
  const [home] = await team('ports', { 'services.nodeports': 2, services: 9 });
  await stack.hub.apply(service(home, 'two-ports', 'NodePort', 2), quota('ports', { 'services.nodeports': 0 }));
  await stack.settled();
  expect(await attempt(service(home, 'inside', 'ClusterIP', 1))).toBe('admitted');
  expect(await attempt(service(home, 'outside', 'NodePort', 1))).toBe('refused');
});

test('creates that fail after admission give their places back with no pod event', async () => {
  const [home] = await team('failing', { pods: 3 });
  const create = () => stack.hub.request('POST', `/api/v1/namespaces/${home}/pods`, pod(home, 'same'));
  await create();
  await expect(create()).rejects.toThrow('AlreadyExists');
  await expect(create()).rejects.toThrow('AlreadyExists');
  expect(await attempt(pod(home, 'early'))).toBe('refused');

  await expect.poll(() => reservations('failing')).toBe(0);
  expect(await usedOf(stack.hub, 'failing')).toEqual({ pods: '1' });
  expect(await race(createAll([home], 3))).toEqual({ admitted: 2, refused: 1 });
});

test('a refusal by one quota stands while the write to the other is retried, and nothing stays reserved', async () => {
  const [home] = await team('retried-a', { pods: 5 });
  await stack.hub.apply(
    quota('retried-b', { pods: 1 }, { selector: { labels: { matchLabels: { team: 'retried-a' } } } }),
  );
  await used('retried-b').toEqual({ pods: '0' });

  // The first write is made and its reply lost. Before the retry, another request takes the second quota's place.
  let rival: Promise<string>;
  const end = stack.gate.intercept(async (call, proceed) => {
    const reply = await proceed();
    if (rival || call.by !== 'quota-admission' || call.action !== 'dynamodb:UpdateItem') return reply;
    rival = attempt(pod(home, 'rival'));
    await rival;
    return undefined;
  });
  await expect(stack.hub.apply(pod(home, 'retried')))
    .rejects.toThrow('exceeded quota: retried-b')
    .finally(end);
  expect(await rival).toBe('admitted');
  await used('retried-a').toEqual({ pods: '1' });
  await stack.settled();
  expect([await reservations('retried-a'), await reservations('retried-b')]).toEqual([0, 0]);
});

test('five pods of 1.2Gi fit 6Gi exactly', async () => {
  const [home] = await team('exact', { memory: '6Gi' });
  await stack.hub.apply(...numbered('pod', 5).map((name) => pod(home, name, { requests: { memory: '1.2Gi' } })));
  expect(await attempt(pod(home, 'one-byte', { requests: { memory: '1' } }))).toBe('refused');
  await used('exact').toEqual({ memory: '6442450944' });
});

test('a pod created and deleted nine times never runs out of room', async () => {
  const [home] = await team('churn', { memory: '400Mi' });
  const brief = pod(home, 'brief', { requests: { memory: '50Mi' } });
  for (let round = 0; round < 9; round++) {
    await stack.hub.apply(brief);
    await stack.hub.remove(brief);
  }
  await stack.settled();
  expect([await usedOf(stack.hub, 'churn'), await reservations('churn')]).toEqual([{ memory: '0' }, 0]);
});

test('a pod that comes and goes while the controller is busy gives its place back at once', async () => {
  const [home] = await team('brief', { pods: 1 });
  await stack.settled();
  const busy = Promise.withResolvers();
  const end = stack.gate.intercept(async (call, proceed) => {
    if (call.by === 'quota') await busy.promise;
    return proceed();
  });
  try {
    const { metadata } = await stack.hub.apply(pod(home, 'web'));
    await stack.hub.remove(pod(home, 'web'));
    const pending = async () => [...((await stack.queue('quota').row('hub/brief'))?.pending ?? [])];
    await expect.poll(pending).toContain(`${home}/pods/${metadata.uid}`);
    expect(await reservations('brief')).toBe(1);
  } finally {
    end();
    busy.resolve();
  }
  await stack.settled();
  expect(await reservations('brief')).toBe(0);
});

test('a dry run is judged and reserves nothing', async () => {
  const [home] = await team('dry', { pods: 1 });
  const dryRun = () =>
    outcome(
      stack.hub.transport.send({
        method: 'POST',
        path: `/api/v1/namespaces/${home}/pods`,
        query: { dryRun: 'All' },
        body: pod(home, 'dry'),
      }),
    );
  expect([await dryRun(), await dryRun(), await attempt(pod(home, 'real')), await dryRun()]).toEqual([
    'admitted',
    'admitted',
    'admitted',
    'refused',
  ]);
});

test('a throttled table is a 429, and kube-system is exempt', async () => {
  const [home] = await team('throttled', { pods: 1 });
  stack.failAws({
    when: ({ by }) => by === 'quota-admission',
    status: 400,
    code: 'ProvisionedThroughputExceededException',
  });
  await expect(stack.hub.apply(pod(home, 'web'))).rejects.toMatchObject({ status: 429, retryAfter: 1000 });
  await stack.hub.apply(namespace('kube-system', { team: 'throttled' }));
  expect(await attempt(pod('kube-system', 'web'))).toBe('admitted');
});

test('a quota with an empty selector or an unknown scope cannot be created', async () => {
  await expect(stack.hub.apply(quota('empty', { pods: 1 }, { selector: {} }))).rejects.toThrow(
    'spec.selector is invalid',
  );
  await expect(stack.hub.apply(quota('odd', { pods: 1 }, { scopes: ['Odd'] }))).rejects.toThrow('invalid scope');
});

test('the ledger row of a quota deleted while the relay is dead is removed', async () => {
  await team('gone', { pods: 1 });
  await stack.settled();
  await stack.relay.kill();
  await stack.hub.remove(quota('gone', {}));
  expect(await ledger().read('hub/gone')).toBeDefined();
  await stack.relay.start();
  await expect.poll(() => ledger().read('hub/gone')).toBeUndefined();
});
