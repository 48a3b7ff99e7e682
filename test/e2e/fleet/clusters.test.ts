import { describe, expect, test } from 'vitest';
import { useFleet } from './stack.ts';

const fleet = useFleet();
const east = () => fleet.cluster('east');

const containers = [{ name: 'main', image: 'example.com/app' }];
const object = (apiVersion, kind, namespace, name, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { namespace, name, ...metadata },
  ...rest,
});
const namespaceNamed = (name) => object('v1', 'Namespace', undefined, name);
const pod = (namespace, name, rest = {}) => object('v1', 'Pod', namespace, name, { spec: { containers }, ...rest });
const workload = (kind, namespace, app, replicas, annotations = {}) =>
  object('apps/v1', kind, namespace, app, {
    spec: {
      replicas,
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app }, annotations }, spec: { containers } },
    },
  });
const job = (namespace, app, annotations = {}) =>
  object('batch/v1', 'Job', namespace, app, {
    spec: {
      backoffLimit: 0,
      template: { metadata: { labels: { app }, annotations }, spec: { containers, restartPolicy: 'Never' } },
    },
  });

const pathOf = ({ apiVersion, kind, metadata: { namespace, name } }) =>
  `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}s/${name}`;
const read = (manifest, cluster = east()) =>
  cluster.request('GET', pathOf(manifest)).catch((error) => (error.status === 404 ? 'gone' : Promise.reject(error)));
const podsIn = async (namespace, cluster = east()) =>
  (await cluster.request('GET', `/api/v1/namespaces/${namespace}/pods`)).items;
const holds = (type) => ({ conditions: expect.arrayContaining([expect.objectContaining({ type, status: 'True' })]) });
const expectStatus = (manifest, status, cluster = east()) =>
  expect.poll(() => read(manifest, cluster)).toMatchObject({ status });

describe('a realistic cluster', () => {
  test('runs a Deployment in two zones, at addresses that no other cluster has', async () => {
    const web = workload('Deployment', 'real-zones', 'web', 2);
    const service = object('v1', 'Service', 'real-zones', 'web', {
      spec: { selector: { app: 'web' }, ports: [{ port: 80 }] },
    });
    const addresses = [];
    for (const cluster of [east(), fleet.cluster('west')]) {
      await cluster.apply(namespaceNamed('real-zones'), web, service);
      const endpoints = async () =>
        (await cluster.request('GET', '/apis/discovery.k8s.io/v1/namespaces/real-zones/endpointslices')).items
          .flatMap((slice) => slice.endpoints ?? [])
          .filter(({ conditions }) => conditions.ready);
      await expect.poll(async () => (await endpoints()).map(({ zone }) => zone).sort()).toEqual(['zone-a', 'zone-b']);
      addresses.push(...(await podsIn('real-zones', cluster)).flatMap(({ status }) => status.podIPs));
    }
    expect(new Set(addresses.map(({ ip }) => ip)).size).toBe(8);
  });

  test("makes a Deployment's pods unready, ready again, and replaces those that fail", async () => {
    const web = workload('Deployment', 'real-faults', 'web', 2);
    const pods = { namespace: 'real-faults', labels: { app: 'web' } };
    await east().apply(namespaceNamed('real-faults'), web);
    await expectStatus(web, { readyReplicas: 2 });
    await east().setPods(pods, 'unready');
    await expectStatus(web, { unavailableReplicas: 2 });
    await east().setPods(pods, 'run');
    await expectStatus(web, { readyReplicas: 2 });
    await east().setPods(pods, 'fail');
    await expect
      .poll(async () => (await podsIn('real-faults')).map(({ status }) => status.phase).sort())
      .toEqual(['Failed', 'Failed', 'Running', 'Running']);
  });

  test('ends Jobs as their template or the test says, and starts a StatefulSet in order', async () => {
    const [good, bad] = [job('real-jobs', 'good', { 'outboard/stand-in': 'succeed' }), job('real-jobs', 'bad')];
    const db = workload('StatefulSet', 'real-jobs', 'db', 2);
    await east().apply(namespaceNamed('real-jobs'), good, bad, db);
    await expectStatus(bad, { active: 1 });
    await east().setPods({ namespace: 'real-jobs', labels: { app: 'bad' } }, 'fail');
    await expectStatus(good, holds('Complete'));
    await expectStatus(bad, holds('Failed'));
    await expectStatus(db, { readyReplicas: 2 });
  });

  test('keeps a hung pod terminating until it is let go, and leaves a status that the test wrote', async () => {
    const scripted = pod('real-hang', 'scripted', { status: { phase: 'Pending', message: 'mine' } });
    const [stuck, seized, last] = ['stuck', 'seized', 'last'].map((name) => pod('real-hang', name));
    await east().apply(namespaceNamed('real-hang'), scripted, stuck, seized);
    for (const each of [stuck, seized]) await expectStatus(each, holds('Ready'));
    const conditions = [{ type: 'Ready', status: 'False' }];
    await east().request('PATCH', `${pathOf(seized)}/status`, { status: { conditions } });
    await east().setPods(stuck.metadata, 'hang');
    await east().request('DELETE', pathOf(stuck));

    // The nodes see changes in order, so they have seen all the above once this one runs.
    await east().apply(last);
    await expectStatus(last, holds('Ready'));
    expect((await read(scripted)).status).toEqual({ phase: 'Pending', message: 'mine', qosClass: 'BestEffort' });
    expect((await read(seized)).status.conditions).toMatchObject(conditions);
    expect((await read(stuck)).status.phase).toBe('Running');
    await east().setPods(stuck.metadata, 'run');
    expect(await read(stuck)).toBe('gone');
    await expect(east().setPods(stuck.metadata, 'fail')).rejects.toThrow('pod real-hang/stuck does not exist');
  });

  test('collects garbage, counts ResourceQuotas, aggregates roles, and releases claims', async () => {
    const web = workload('Deployment', 'real-rest', 'web', 3);
    const quota = object('v1', 'ResourceQuota', 'real-rest', 'pods', { spec: { hard: { pods: '2' } } });
    const claim = object('v1', 'PersistentVolumeClaim', 'real-rest', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    await east().apply(namespaceNamed('real-rest'), quota, claim);
    await expectStatus(quota, { used: { pods: '0' } });
    await east().apply(web);
    await expectStatus(web, { readyReplicas: 2, ...holds('ReplicaFailure') });
    expect((await podsIn('real-rest'))[0].spec.serviceAccountName).toBe('default');
    await east().remove(web, claim);
    await expect.poll(() => podsIn('real-rest')).toEqual([]);
    await expect.poll(() => read(claim)).toBe('gone');
    const view = await read(object('rbac.authorization.k8s.io/v1', 'ClusterRole', undefined, 'view'));
    expect(view.rules.flatMap(({ resources }) => resources)).toContain('pods');
  });
});
