import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { namespace } from '../../../infra/demo/objects.ts';
import { loadInstallation } from '../../../infra/installation.ts';
import { freePort } from '../../../infra/local/loopback.ts';
import { Provision } from '../../../infra/local/provision.ts';
import { isCrd } from '../../../infra/manifests/crd.ts';
import { manifestsFor } from '../../../infra/manifests/manifests.ts';
import { examineStack } from '../../../infra/operate/doctor/stack.ts';
import { examineWebhooks } from '../../../infra/operate/doctor/webhooks.ts';
import { sitesOf } from '../../../infra/operate/leftovers.ts';
import { readStatus } from '../../../infra/operate/status.ts';
import { findInstalled } from '../../../infra/operate/uninstall.ts';
import { WebhookConfiguration } from '../../../shared/admission/registration.ts';
import { Namespace } from '../../../shared/kube/kinds/namespace.ts';
import { useControllers } from '../../support/controllers.ts';
import { useFolder } from '../../support/folder.ts';
import { quota } from '../../support/quota/objects.ts';
import { configurationOf, registerForTest, useEndpoint } from './webhook.ts';

const rig = useControllers({ controllers: { quota: {} } });
const endpoint = useEndpoint();
const temporary = useFolder();

const NAME = 'quota-admission.test.outboard';
const current = () => configurationOf(rig.installation, endpoint, 'admits');
const installed = (settings) => loadInstallation({ ...rig.installation.input, ...settings }, '.');

const target = () => ({
  owner: 'test',
  backend: rig.backend,
  controllers: [{ name: 'quota', queue: rig.queue('quota') }],
});
const asItself = { as: (name) => rig.runtime(name).clusters, isUser: () => false };
const asAdmin = { as: () => () => rig.hub.transport, isUser: () => true };

const alerts = async () => (await readStatus(target())).controllers[0].alerts.map(({ message }) => message);
const failures = (findings) => findings.flatMap(({ ok, detail }) => (ok ? [] : detail));
const webhookFailures = async () => failures(await examineWebhooks(rig.installation, 'hub', asItself));
const registered = async () => (await rig.hub.kube.list(WebhookConfiguration)).map(({ metadata }) => metadata.name);
const labelsOf = async (name) => Object.keys((await rig.hub.kube.get(Namespace, { name })).metadata.labels);

test('a quota with no webhook says so in an Event, status, doctor and a metric, until there is one', async () => {
  await rig.settle();
  expect(await alerts()).toEqual([]);

  await rig.hub.apply(quota('blue', { pods: '1' }));
  await rig.settle();
  const why = `the webhook ${NAME} is not registered; apply \`outboard manifests hub --stack STACK\``;
  const alert = `the quotas of cluster hub are not enforced: ${why}`;
  expect(await rig.hub.warnings('default')).toEqual([`ClusterResourceQuota NotEnforced: it is not enforced: ${why}`]);
  expect(await alerts()).toEqual([alert]);
  expect(failures(await examineStack(target(), rig.installation))).toContain(alert);
  expect(await webhookFailures()).toEqual([why]);

  // The alarm looks at five minutes at a time.
  const recorded = rig.metric('quota', 'Alerts').length;
  rig.advance(150_000);
  await rig.settle();
  expect(rig.metric('quota', 'Alerts').slice(recorded)).toEqual([1]);

  await registerForTest(rig.hub, current());
  await rig.settle();
  expect([await alerts(), await webhookFailures()]).toEqual([[], []]);

  await rig.hub.remove(current());
  await rig.settle();
  expect(await alerts()).toEqual([alert]);
});

/** As the release before marks registered it. */
const single = ({ clientConfig }) => ({
  name: NAME,
  admissionReviewVersions: ['v1'],
  clientConfig,
  rules: [{ apiGroups: [''], apiVersions: ['*'], resources: ['pods'], operations: ['CREATE'], scope: 'Namespaced' }],
  failurePolicy: 'Ignore',
  sideEffects: 'NoneOnDryRun',
});

test.each([
  ['is from an earlier release', ([first]) => [single(first)], 'is stale'],
  ['lacks a kind', (all) => all.slice(0, -1), 'is stale'],
  ['was made to fail open', (all) => all.map((each) => ({ ...each, failurePolicy: 'Ignore' })), 'is stale'],
  [
    'skips some objects',
    (all) => all.map((each) => ({ ...each, objectSelector: { matchLabels: { a: 'b' } } })),
    'is stale',
  ],
  [
    "is another cluster's",
    (all) => all.map((each) => ({ ...each, clientConfig: { url: `${endpoint.url}/admits/east` } })),
    'another cluster',
  ],
])('a registration that %s is reported, without its URL, until it is applied again', async (_, edit, problem) => {
  await rig.hub.apply(quota('blue', { pods: '1' }));
  await rig.hub.apply({ ...current(), webhooks: edit(current().webhooks) });
  await rig.reconcile('quota', 'hub/@webhook');
  const said = [...(await alerts()), ...(await webhookFailures()), ...(await rig.hub.warnings('default'))];
  expect(said).toEqual(Array(3).fill(expect.stringContaining(problem)));
  expect([...said, ...rig.logs()].join()).not.toContain('admits');

  await registerForTest(rig.hub, current());
  await rig.reconcile('quota', 'hub/@webhook');
  expect(await alerts()).toEqual([]);
});

test("doctor finds a webhook that leads to another stack's function, or to one that is turned off", async () => {
  await registerForTest(rig.hub, current());
  const outputs = (url) => ({ controllers: [{ name: 'quota', admission: { url } }] });
  const examine = async (installation, url) =>
    failures(await examineWebhooks(installation, 'hub', asAdmin, outputs(url)));
  expect(await examine(rig.installation, `${endpoint.url}/`)).toEqual([]);
  expect(await examine(rig.installation, 'https://new.example.com/')).toEqual([
    expect.stringContaining('another function'),
  ]);
  expect(await examine(installed({ controllers: { quota: { admission: 'off' } } }))).toEqual([
    expect.stringContaining(`kubectl delete validatingwebhookconfigurations ${NAME}`),
  ]);
});

test("no program may read another webhook's configuration", async () => {
  for (const name of ['relay', 'quota', 'quota-admission']) {
    const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
    await expect(rig.runtime(name).clusters('hub').send({ path })).rejects.toMatchObject({ status: 403 });
  }
});

async function provision(webhook) {
  const stop = new AbortController();
  const said = [];
  const options = { installation: rig.installation, manifests: [], webhooks: [webhook], isUsers: true };
  const tokensFile = join(temporary.dir, 'tokens');
  const it = new Provision(rig.hub, { ...options, tokensFile, signal: stop.signal, notify: (line) => said.push(line) });
  const withdraw = () => {
    stop.abort();
    return it.withdraw();
  };
  onTestFinished(withdraw);
  await it.start();
  return { said, withdraw };
}

test("on a user's cluster the webhook is in force at the start, and it and the marks are gone at the end", async () => {
  await rig.hub.apply(namespace('a', { team: 'blue' }), quota('blue', { pods: '1' }));
  await rig.reconcile('quota', 'hub/@marks');
  const { said, withdraw } = await provision(configurationOf(rig.installation, endpoint, 'refuses'));
  await expect(rig.hub.apply(quota('red', { pods: '1' }))).rejects.toThrow('denied the request');
  expect([said, await registered()]).toEqual([[], [NAME]]);
  await withdraw();
  expect([await registered(), await labelsOf('a')]).toEqual([[], ['kubernetes.io/metadata.name', 'team']]);
  await expect.poll(() => rig.hub.apply(quota('red', { pods: '1' }))).toBeDefined();
});

test("a user's cluster that cannot reach the webhook is left with none, not even a killed run's", async () => {
  const closed = { ...endpoint, url: `https://127.0.0.1:${await freePort()}` };
  await rig.hub.apply(current());
  const { said } = await provision(configurationOf(rig.installation, closed, 's3cret'));
  expect(said).toEqual([expect.stringMatching(/cannot reach .* is not registered there .*connection refused/)]);
  expect(said.join()).not.toContain('s3cret');
  expect(await registered()).toEqual([]);
});

test('cleanup finds the marks, and removes them with the rights of the controller', async () => {
  await rig.hub.apply(namespace('a', { team: 'blue' }), quota('blue', { pods: '1' }));
  await rig.reconcile('quota', 'hub/@marks');
  const [site] = sitesOf(rig.installation.controllers[0].installed, target(), asItself, console);
  const [output, ...rest] = await site.find();
  expect([output.description, rest]).toEqual(['label quota.test.outboard/pods of Namespace a', []]);
  await output.remove();
  expect(await labelsOf('a')).toEqual(['kubernetes.io/metadata.name', 'team']);
});

test("uninstalling removes all that an installation has in a cluster, and nothing of another's", async () => {
  const old = installed({ name: 'old' });
  const objects = [...manifestsFor(old, 'hub').filter((each) => !isCrd(each)), configurationOf(old, endpoint, 'gone')];
  const marks = { 'quota.old.outboard/pods': 'limited', 'quota.test.outboard/pods': 'limited' };
  await rig.hub.apply(namespace('a', marks), namespace('borrowed', { 'outboard/owner': 'old' }), ...objects);
  const ours = async () => (await findInstalled(rig.hub.kube, 'test')).map(({ description }) => description);
  const before = await ours();

  const found = await findInstalled(rig.hub.kube, 'old');
  // ServiceAccounts go with their namespace.
  const expected = objects.flatMap(({ kind, metadata }) =>
    kind === 'ServiceAccount' ? [] : `${kind} ${metadata.name}`,
  );
  expect(found.map(({ description }) => description).sort()).toEqual(
    [...expected, 'label quota.old.outboard/pods of Namespace a'].sort(),
  );
  for (const { remove } of found) await remove();
  expect([await findInstalled(rig.hub.kube, 'old'), await ours()]).toEqual([[], before]);
});
