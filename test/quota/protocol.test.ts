import { readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { describe, expect, test } from 'vitest';
import { namespace, pod } from '../../infra/demo/objects.ts';
import { MAX_REVIEW_BYTES } from '../../shared/admission/review.ts';
import { partitionOf } from '../../shared/store/table.ts';
import { numbered, quota, statusOf, usedOf } from '../support/quota/objects.ts';
import { reviewOf, SECRET_PATH, useRig } from './rig.ts';

const rig = useRig();
const { cluster, reconcile, account } = rig;

const applyAll = (objects) => pLimit(8).map(objects, (object) => cluster.apply(object));

async function team(name, hard, namespaces = 2) {
  const homes = numbered(name, namespaces);
  await applyAll([...homes.map((home) => namespace(home, { team: name })), quota(name, hard)]);
  await reconcile(name);
  return homes;
}

async function review(object, { old, ...options } = {}) {
  const { body } = await rig.call({ body: reviewOf(object, old) }, options);
  return JSON.parse(body).response;
}

const codeOf = ({ allowed, status }) => (allowed ? 200 : status.code);

/** Stores a pod, and has admission reserve for it as it would have just before. */
async function admitted(object) {
  const stored = await cluster.apply(object);
  expect(await review(stored)).toMatchObject({ allowed: true });
  return stored;
}

async function ledgerOf(name) {
  const { count, reservations } = await account(name);
  return { ...count?.used, open: reservations.size };
}

/** A verdict does not wait out a slow write that backs out, so on a busy machine the ledger follows it. */
const backedOut = (name) => expect.poll(() => ledgerOf(name));

/** Stops a request's clock, so that a slow machine does not wear out its patience. */
function standingStill() {
  const stoppedAt = Date.now();
  return () => stoppedAt - Date.now();
}

const listsPodsOf = (home, { path }) => path === `/api/v1/namespaces/${home}/pods`;
const failing = (when) => ({
  intercept: (request, proceed) => (when(request) ? Promise.reject(new Error('cut off')) : proceed()),
});

/** The table, with each call passed through `around`. */
const tableWith = (around) =>
  Object.fromEntries(
    ['get', 'update'].map((verb) => [verb, (...args) => around(verb, args, () => rig.backend.table[verb](...args))]),
  );

describe('a reservation', () => {
  test('made during a run is closed if the list has its object, and so is not charged twice', async () => {
    const [home] = await team('seen', { pods: 2 });
    await reconcile('seen', [`${home}/pods`], {
      async intercept(request, proceed) {
        if (listsPodsOf(home, request)) await admitted(pod(home, 'web'));
        return proceed();
      },
    });
    expect(await ledgerOf('seen')).toEqual({ pods: '1', open: 0 });
  });

  test('stays open if the list was too early for its object, and its item comes back', async () => {
    const [home] = await team('unseen', { pods: 1 });
    const { requeueItems } = await reconcile('unseen', [`${home}/pods`], {
      async intercept(request, proceed) {
        const reply = await proceed();
        if (listsPodsOf(home, request)) await admitted(pod(home, 'web'));
        return reply;
      },
    });
    expect(await ledgerOf('unseen')).toEqual({ pods: '0', open: 1 });
    expect([...requeueItems.keys()]).toEqual([`${home}/pods`]);
    expect(codeOf(await review(pod(home, 'second')))).toBe(403);
  });

  test('that never came true lapses only after a successful list that began past the request timeout', async () => {
    const [home] = await team('lapse', { pods: 1 });
    await review(pod(home, 'never'));
    let ahead = 50_000;
    const slow = (request, proceed) => proceed().finally(() => (ahead += listsPodsOf(home, request) ? 11_000 : 0));
    await reconcile('lapse', undefined, { ahead: () => ahead, intercept: slow });
    await reconcile('lapse', undefined, { ahead: () => ahead, ...failing((request) => listsPodsOf(home, request)) });
    expect(await ledgerOf('lapse')).toEqual({ pods: '0', open: 1 });
    await reconcile('lapse', [`${home}/pods`], { ahead: () => ahead });
    expect(await ledgerOf('lapse')).toEqual({ pods: '0', open: 0 });
  });

  test('of a pod that came and went unlisted is closed by the news of its deletion', async () => {
    const [home] = await team('brief', { pods: 1 });
    const { metadata } = await admitted(pod(home, 'web'));
    await cluster.remove(pod(home, 'web'));
    await reconcile('brief', [`${home}/pods`, `${home}/pods/another-uid`]);
    expect(await ledgerOf('brief')).toEqual({ pods: '0', open: 1 });
    await reconcile('brief', [`${home}/pods/${metadata.uid}`]);
    expect(await ledgerOf('brief')).toEqual({ pods: '0', open: 0 });
  });

  test('for an update stays open until the object has moved on, and a retried call counts once', async () => {
    const [home] = await team('update', { cpu: 3 });
    const old = await cluster.apply(pod(home, 'web', { requests: { cpu: '1' } }));
    await reconcile('update');
    const bigger = {
      ...old,
      spec: { ...old.spec, containers: [{ ...old.spec.containers[0], resources: { requests: { cpu: '3' } } }] },
    };
    expect([await review(bigger, { old }), await review(bigger, { old })].map(codeOf)).toEqual([200, 200]);
    await reconcile('update');
    expect(await ledgerOf('update')).toEqual({ cpu: '1', open: 2 });
    await cluster.request('PUT', `/api/v1/namespaces/${home}/pods/web/resize`, bigger);
    await reconcile('update');
    expect(await ledgerOf('update')).toEqual({ cpu: '3', open: 0 });
  });

  test('past the 200th gets a 429, and all 200 are closed by one run', async () => {
    const [home] = await team('crowd', { pods: 999 });
    await pLimit(8).map(numbered('pod', 200), (name) => admitted(pod(home, name)));
    expect((await review(pod(home, 'more'))).status).toMatchObject({ code: 429, details: { retryAfterSeconds: 1 } });
    await reconcile('crowd');
    expect(await ledgerOf('crowd')).toEqual({ pods: '200', open: 0 });
  });
});

describe('admission', () => {
  test('judges by the count that its write returns, and not the one that it first read', async () => {
    const [home] = await team('stale', { pods: 1 });
    const table = tableWith(async (verb, _, proceed) => {
      const result = await proceed();
      if (verb === 'get') await cluster.apply(pod(home, 'rival')).then(() => reconcile('stale'));
      return result;
    });
    expect(codeOf(await review(pod(home, 'web'), { table }))).toBe(403);
    await backedOut('stale').toEqual({ pods: '1', open: 0 });
  });

  test('admits exactly 20 of 90 that have all seen room and all added before any backs out', async () => {
    const homes = await team('lockstep', { pods: 20 });
    const barriers = [Promise.withResolvers(), Promise.withResolvers()].map((barrier) => ({ ...barrier, arrived: 0 }));
    const inStep = (ahead) =>
      tableWith(async (_verb, _args, proceed) => {
        const [result, barrier] = [await proceed(), ahead.shift()];
        if (barrier && ++barrier.arrived === 90) barrier.resolve();
        await barrier?.promise;
        return result;
      });
    const reviews = numbered('pod', 90).map((name, i) =>
      review(pod(homes[i % 2], name), { table: inStep([...barriers]), ahead: standingStill() }),
    );
    const codes = (await Promise.all(reviews)).map(codeOf).sort();
    expect(codes).toEqual([...Array(20).fill(200), ...Array(70).fill(403)]);
    await backedOut('lockstep').toEqual({ pods: '0', open: 20 });
  });

  test('waits for a request that then backs out, and takes its place', async () => {
    const [shared, other] = await team('outer', { pods: 1 });
    await cluster.apply(quota('second', { pods: 5 }, { selector: { annotations: { second: 'yes' } } }));
    await cluster.apply(namespace(shared, {}, { second: 'yes' }));
    await reconcile('second');

    const looked = Promise.withResolvers();
    let waiting: Promise<object>;
    const throttledInSecond = tableWith(async (verb, [{ sk }], proceed) => {
      if (verb !== 'update' || sk !== 'hub/second') return proceed();
      waiting ??= review(pod(other, 'patient'), {
        table: tableWith((_v, _a, read) => read().finally(looked.resolve)),
        ahead: standingStill(),
      });
      await looked.promise;
      throw Object.assign(new Error('slow down'), { name: 'ThrottlingException' });
    });
    expect(codeOf(await review(pod(shared, 'loser'), { table: throttledInSecond }))).toBe(429);
    expect(codeOf(await waiting)).toBe(200);
    expect([await ledgerOf('outer'), await ledgerOf('second')]).toMatchObject([{ open: 1 }, { open: 0 }]);
  });

  test('still refuses when the write that backs out hangs', async () => {
    const [home] = await team('hung', { pods: 1 });
    const table = tableWith(async (verb, [, change], proceed) => {
      if (change?.remove.length > 0) return new Promise(() => {});
      if (verb === 'update') await review(pod(home, 'rival'));
      return proceed();
    });
    expect(codeOf(await review(pod(home, 'web'), { table }))).toBe(403);
  });

  test('refuses while the count is for an older spec, and asks for a new one', async () => {
    const [home] = await team('unknown', { pods: 1 });
    await cluster.apply(quota('unknown', { pods: 2 }));
    expect((await review(pod(home, 'web'))).status).toMatchObject({
      code: 403,
      message: 'status unknown for quota: unknown, resources: pods',
    });
    const { pending } = await rig.backend.table.get({ pk: partitionOf('queue', 'quota'), sk: 'hub/unknown' });
    await reconcile('unknown', [...pending]);
    expect(codeOf(await review(pod(home, 'web')))).toBe(200);
  });

  test('in audit admits, with the refusal as a warning', async () => {
    const [home] = await team('audit', { pods: 0 });
    expect(await review(pod(home, 'web'), { admission: 'audit' })).toMatchObject({
      allowed: true,
      warnings: ['exceeded quota: audit, requested: pods=1, used: pods=0, limited: pods=0'],
    });
  });

  test('reads a ledger row of format 1', async () => {
    const [home] = await team('format', { pods: 3 });
    const { metadata } = await cluster.request('GET', '/apis/quota.openshift.io/v1/clusterresourcequotas/format');
    const text = readFileSync(new URL('../formats/quota-ledger-1.json', import.meta.url), 'utf8');
    const row = JSON.parse(text.replace('the-quota', metadata.uid));
    const { status } = await review(pod(home, 'web'), { table: { get: async () => row } });
    expect(status.message).toBe('exceeded quota: format, requested: pods=1, used: pods=3, limited: pods=3');
  });
});

describe('the count', () => {
  test('is not lowered by a crash between the write to the ledger and the write to the status', async () => {
    const [a, b] = await team('crash', { pods: 1 });
    await admitted(pod(a, 'web'));
    await expect(
      reconcile(
        'crash',
        [`${a}/pods`],
        failing(({ method }) => method === 'PATCH'),
      ),
    ).rejects.toThrow('cut off');
    expect([await ledgerOf('crash'), await usedOf(cluster, 'crash')]).toEqual([{ pods: '1', open: 0 }, { pods: '0' }]);

    await reconcile(
      'crash',
      [`${b}/pods`],
      failing((request) => listsPodsOf(a, request)),
    );
    expect(await ledgerOf('crash')).toEqual({ open: 0 });
    await reconcile('crash', [`${b}/pods`]);
    expect([await ledgerOf('crash'), await usedOf(cluster, 'crash')]).toEqual([{ pods: '1', open: 0 }, { pods: '1' }]);
  });

  test('is dropped when admission is turned off, and made whole when it is turned on', async () => {
    const [a, b] = await team('toggle', { pods: 1 });
    await reconcile('toggle', undefined, { admission: 'off' });
    expect((await account('toggle')).count).toBeUndefined();
    await cluster.apply(pod(a, 'web'));
    await reconcile('toggle', [`${b}/pods`]);
    expect(await ledgerOf('toggle')).toEqual({ pods: '1', open: 0 });
  });

  test('keeps the old value of an item that fails, and only that item is retried', async () => {
    const [a, b] = await team('partial', { pods: 9, services: 9 });
    await cluster.apply(pod(a, 'old'));
    await reconcile('partial');
    await cluster.remove(pod(a, 'old'));
    await cluster.apply(pod(b, 'one'), pod(b, 'two'));
    const { failedItems } = await reconcile(
      'partial',
      undefined,
      failing((request) => listsPodsOf(a, request)),
    );
    expect([...failedItems.keys()]).toEqual([`${a}/pods`]);
    expect(await usedOf(cluster, 'partial')).toEqual({ pods: '3', services: '0' });
  });

  test('keeps its value when discovery fails or comes back empty', async () => {
    await team('blind', { pods: 1, 'count/jobs.batch': 1 });
    for (const reply of [() => Promise.reject(new Error('down')), async () => '{"resources":[]}']) {
      const intercept = ({ path }, proceed) => (path === '/apis/batch/v1' ? reply() : proceed());
      expect((await reconcile('blind', undefined, { intercept })).failedItems.size).toBe(2);
      expect(await usedOf(cluster, 'blind')).toEqual({ pods: '0', 'count/jobs.batch': '0' });
    }
  });
});

describe('a large quota', () => {
  const homes = numbered('large', 60);
  const selector = { labels: { matchLabels: { team: 'large' } } };

  /** Options under which each list of pods takes a second, and the cluster's pods cannot be listed at once. */
  function slowly(listed = []) {
    return {
      ahead: () => listed.length * 1000,
      async intercept({ path }, proceed) {
        if (path === '/api/v1/pods') return '{"metadata":{"continue":"more"},"items":[]}';
        if (path.endsWith('/pods')) listed.push(path.split('/')[4]);
        return proceed();
      },
    };
  }

  test('is counted from one list of the cluster', async () => {
    await applyAll(homes.map((home) => namespace(home, { team: 'large' })));
    await applyAll([...homes.map((home) => pod(home, 'web')), quota('large', { pods: 99 })]);
    const paths = [];
    await reconcile('large', undefined, { intercept: ({ path }, proceed) => paths.push(path) && proceed() });
    expect(paths.filter((path) => path.endsWith('/pods'))).toEqual(['/api/v1/pods', '/api/v1/pods']);
    expect(await usedOf(cluster, 'large')).toEqual({ pods: '60' });
  });

  test('goes on from a cursor, and is unknown to admission until all of it is counted for its new scope', async () => {
    await cluster.apply(quota('large', { pods: 99 }, { scopes: ['Terminating'] }));
    const cursors = [];
    for (let items: string[]; items?.length !== 0; cursors.push(...items)) {
      items = [...(await reconcile('large', items, slowly())).requeueItems.keys()];
      expect((await ledgerOf('large')).pods).toBe(items.length > 0 ? undefined : '0');
    }
    expect(cursors.length).toBeGreaterThan(1);
    for (const cursor of cursors) expect(cursor).toMatch(/^large-\d+\.\.$/);
  });

  test('reaches its last namespace although every run is for the whole key', async () => {
    await cluster.apply(quota('churn', { pods: 99 }, { selector }));
    const counted = new Set();
    for (let run = 0; run < 4; run++) {
      const listed = [];
      await reconcile('churn', undefined, { ...slowly(listed), admission: 'off' });
      expect(listed.length).toBeLessThan(30);
      for (const home of listed) counted.add(home);
    }
    expect([counted.size, await usedOf(cluster, 'churn')]).toEqual([60, { pods: '60' }]);
  });

  test('whose rows would not fit etcd has a total alone, says so, and is still enforced', async () => {
    const gpus = numbered('requests.example.com/a-long-name-for-a-device', 250).map((key) => [key, 1]);
    await cluster.apply(quota('rowless', { pods: 60, ...Object.fromEntries(gpus) }, { selector }));
    await reconcile('rowless');
    expect((await statusOf(cluster, 'rowless')).namespaces).toBeUndefined();
    expect(await cluster.warnings('default', 'rowless')).toEqual([
      expect.stringMatching(/^ClusterResourceQuota TooManyNamespaces: /),
    ]);
    expect((await review(pod(homes[0], 'more'))).status.message).toContain('exceeded quota: rowless');

    await cluster.remove(pod(homes[1], 'web'));
    await expect(reconcile('rowless', undefined, slowly())).rejects.toThrow('raise controllers.quota.timeout');
    expect((await usedOf(cluster, 'rowless')).pods).toBe('60');
    await reconcile('rowless', [`${homes[0]}/pods`]);
    expect((await usedOf(cluster, 'rowless')).pods).toBe('59');
  });
});

describe('a bad call', () => {
  const good = reviewOf(pod('default', 'web'));
  const edited = (fields) =>
    JSON.stringify({ ...JSON.parse(good), request: { ...JSON.parse(good).request, ...fields } });

  test.each([
    ['a wrong secret', { path: '/wrong/hub' }, 404],
    ['a broken escape', { path: '/%e0%/hub' }, 404],
    ['no secret', { path: '/hub' }, 404],
    ['a longer secret', { path: `${SECRET_PATH}/x/hub` }, 404],
    ['an unknown cluster', { path: `${SECRET_PATH}/constructor` }, 404],
    ['a GET', { method: 'GET' }, 405],
    ['no body', { body: undefined }, 400],
    ['half a body', { body: good.slice(0, 50) }, 400],
    ['no request', { body: '{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}' }, 400],
    ['deep nesting', { body: `${'['.repeat(200_000)}${']'.repeat(200_000)}` }, 400],
    ['a path for a namespace', { body: edited({ namespace: '../secrets' }) }, 400],
    ['two dots for a namespace', { body: edited({ namespace: '..' }) }, 400],
    ['a pod with no containers', { body: edited({ object: { metadata: {}, spec: {} } }) }, 400],
    ['a UID that would fill the row', { body: edited({ object: { metadata: { uid: 'x'.repeat(400_000) } } }) }, 400],
    ['a body past the limit', { body: good.padEnd(MAX_REVIEW_BYTES + 1) }, 413],
  ])('with %s is turned away, and touches neither the cluster nor the table', async (_, request, statusCode) => {
    const touched = [];
    const options = {
      intercept: async ({ path }) => touched.push(path),
      table: tableWith(async (verb) => touched.push(verb)),
    };
    expect(await rig.call({ body: good, ...request }, options)).toMatchObject({ statusCode });
    expect(touched).toEqual([]);
  });

  test('with a negative or an absurd amount frees no room and takes none', async () => {
    const [home] = await team('forged', { cpu: 1 });
    const asking = async (cpu) => codeOf(await review(pod(home, 'web', { requests: { cpu } })));
    expect([await asking('-5'), await asking('1e999999999'), await asking('2'), await asking('1')]).toEqual([
      200, 403, 403, 200,
    ]);
  });

  test('that meets a failing table is a 500 that hides its cause, unless another quota refuses', async () => {
    const [home] = await team('broken', { pods: 9 });
    const table = tableWith((_, [{ sk }], proceed) =>
      sk === 'hub/broken' ? Promise.reject(new Error('inner detail')) : proceed(),
    );
    const { statusCode, body } = await rig.call({ body: reviewOf(pod(home, 'web')) }, { table });
    expect([statusCode, body.includes('inner detail')]).toEqual([500, false]);
    await cluster.apply(quota('shut', { pods: 0 }, { selector: { labels: { matchLabels: { team: 'broken' } } } }));
    await reconcile('shut');
    expect(codeOf(await review(pod(home, 'web'), { table }))).toBe(403);
  });
});
