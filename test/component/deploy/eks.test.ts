import { expect, test } from 'vitest';
import { connectClusters } from '../../../shared/kube/clusters.ts';
import { eksCredentials } from '../../../shared/kube/eks.ts';
import { parseSettings } from '../../../shared/settings/settings.ts';
import { urlIn, useEks } from '../../support/deploy/eks.ts';

const world = useEks();

function connectHub() {
  const settings = parseSettings({ name: 'a', clusters: { hub: { eks: 'my_hub' } }, controllers: { any: {} } });
  return connectClusters(settings, 'relay', () => Promise.reject(new Error('no secret is needed')))('hub');
}

test('a cluster with `eks` is reached at its described address, under its CA, with a token', async () => {
  const hub = connectHub();
  const seen = await Promise.all([hub.send({ path: '/version' }), hub.send({ path: '/version' })]);
  expect(seen[0]).toMatch(/^Bearer k8s-aws-v1\.[\w-]+$/);
  expect(world.state.requests.map(({ url }) => url)).toEqual(['/clusters/my_hub']);
});

test('a function that was frozen past the life of its token signs a new one', async () => {
  let now = Date.UTC(2026, 0, 1);
  const credentials = eksCredentials('hub', { now: () => now });
  const signedAt = async () => urlIn((await credentials()).token).searchParams.get('X-Amz-Date');
  expect(await signedAt()).toBe('20260101T000000Z');
  now += 30_000;
  expect(await signedAt()).toBe('20260101T000000Z');
  now += 3_600_000;
  expect(await signedAt()).toBe('20260101T010030Z');
});

test('a refusal by EKS is explained and not remembered, and a later outage of EKS goes unnoticed', async () => {
  let now = 0;
  const credentials = eksCredentials('hub', { now: () => now });
  world.state.reply = { status: 403, body: { message: 'not authorized to perform: eks:DescribeCluster' } };
  await expect(credentials()).rejects.toThrow(/cannot describe the EKS cluster hub: 403 .*eks:DescribeCluster/);
  world.state.reply = { status: 200, body: { cluster: { status: 'CREATING', certificateAuthority: {} } } };
  await expect(credentials()).rejects.toThrow('it has no endpoint yet');
  world.state.reply = world.healthy;
  expect((await credentials()).server).toBe(world.clusterUrl);

  world.state.reply = { status: 503, body: {} };
  now += 3_600_000;
  expect((await credentials()).server).toBe(world.clusterUrl);
  expect(world.state.requests).toHaveLength(4);
});

test.each([
  [404, { status: 0, message: 'cluster hub: there is no EKS cluster my_hub in eu-west-1' }],
  [403, { status: 401 }],
])(
  'a cluster that EKS has deleted is unreachable, and one that it will not describe is not: %i',
  async (status, error) => {
    world.state.reply = { status, body: {} };
    await expect(connectHub().send({ path: '/version' })).rejects.toMatchObject(error);
  },
);
