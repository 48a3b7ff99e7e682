import { expect, test } from 'vitest';
import { metadataOf } from '../../../shared/kube/kind.ts';
import { useControllers } from '../../support/controllers.ts';
import { ConfigMap, Player, Team } from './teams.ts';

const rig = useControllers({ controllers: { teams: { module: './test/component/spine/teams.ts' } } });

const [GOOD, BAD] = ['https://example.com', 'ftp://example.com'];
const object = (kind, name, spec) => ({
  apiVersion: 'spine.example.com/v1',
  kind,
  metadata: { namespace: 'default', name },
  spec,
});
const team = (name, home = GOOD) => object('Team', name, { home });
const player = (name, home = GOOD) => object('Player', name, { team: 'red', home });

const namesOf = async (kind, filter?) =>
  (await rig.hub.kube.list(metadataOf(kind), filter)).map(({ metadata }) => metadata.name);
const badges = () => namesOf(ConfigMap, { namespace: 'default' });
const failures = (runs) => Object.fromEntries(runs.flatMap(({ key, error }) => (error ? [[key, error]] : [])));

const spoil = (name) =>
  rig.hub.request('PATCH', `/api/v1/namespaces/default/configmaps/${name}`, { data: { home: BAD } });

async function given(...objects) {
  await rig.hub.apply(...objects);
  return rig.settle();
}

test.for([
  [BAD, 'spec.home: expected https'],
  ['no address', 'Invalid URL'],
])('a Team at "%s" fails alone, and its owner is told once', async ([home, problem]) => {
  const runs = await given(team('red'), team('broken', home), player('ann'));
  const message = `Team default/broken is malformed: ${problem}`;
  expect(failures(runs)).toEqual({ 'hub/default/broken': message });
  expect(await badges()).toEqual(['ann']);
  expect(await rig.hub.warnings('default')).toEqual([`Team Malformed: ${message}`]);
});

test('a malformed object that is deleted is cleaned up after, and released', async () => {
  await given(team('red'), player('ann'));
  await given(team('red', BAD));
  expect(await badges()).toEqual(['ann']);
  await rig.hub.remove(team('red'));
  expect(await namesOf(Team)).toEqual(['red']);
  expect(failures(await rig.settle())).toEqual({});
  expect([await namesOf(Team), await badges()]).toEqual([[], []]);
});

test('what a malformed object wants is not deleted, while the rest is written', async () => {
  await given(team('red'), player('ann'));
  const runs = await given(player('ann', BAD), player('bob'));
  expect(await badges()).toEqual(['ann', 'bob']);
  expect(failures(runs)['hub/default/red']).toMatch(/^ConfigMap default\/ann is not deleted.*Player default\/ann is/);
  await rig.hub.remove(player('ann'));
  expect(failures(await rig.settle())).toEqual({});
  expect(await badges()).toEqual(['bob']);
});

test("a malformed neighbour holds back neither another's deletions nor its finalizer", async () => {
  await given(team('red'), team('broken', BAD), player('ann'), player('bob'));
  await rig.hub.remove(player('ann'));
  await rig.settle();
  expect(await badges()).toEqual(['bob']);
  await given(player('cat', BAD));
  await rig.hub.remove(team('red'));
  await rig.settle();
  expect([await namesOf(Team), await badges()]).toEqual([['broken'], []]);
});

test('a malformed namesake of another kind does not stop the key, and is mended if it is an output', async () => {
  expect(failures(await given(team('red'), player('red', BAD), player('ann')))).toEqual({});
  expect(await badges()).toEqual(['ann']);
  await given(player('red'));
  await spoil('red');
  await rig.reconcile('teams', 'hub/default/red');
  expect(await rig.hub.kube.get(ConfigMap, { namespace: 'default', name: 'red' })).toHaveProperty('data.home', GOOD);
});

test("a malformed output that is no longer wanted is deleted, and another key's is not", async () => {
  await given(team('red'), team('blue'), player('ann'), object('Player', 'bob', { team: 'blue', home: GOOD }));
  await Promise.all([spoil('ann'), spoil('bob'), rig.hub.remove(player('ann'))]);
  await rig.reconcile('teams', 'hub/default/red');
  expect(await badges()).toEqual(['bob']);
});

test('where `live` is a filtered list, a malformed output is mended if wanted, and otherwise fails the run', async () => {
  const ann = object('Player', 'ann', { team: 'picky', home: GOOD });
  await given(team('picky'), ann);
  await spoil('ann');
  expect(failures(await rig.resync())).toEqual({});
  await Promise.all([spoil('ann'), rig.hub.remove(ann)]);
  expect(failures(await rig.settle())['hub/default/picky']).toMatch(/no longer be wanted.*ConfigMap default\/ann/);
});

test("a Secret's contents reach no event or log, whichever watch fails on them", async () => {
  const secret = (name) => ({ ...object('Secret', name), apiVersion: 'v1', stringData: { [name]: 'hunter2' } });
  await given(secret('config'), secret('note'));
  await given(object('Fan', 'fay', { team: 'red', home: GOOD }));
  const [warnings, logs] = [(await rig.hub.warnings('default')).join(), rig.logs().join('\n')];
  expect(warnings + logs).not.toContain('hunter2');
  expect(warnings).toContain('teams cannot read Secret default/config: SyntaxError');
  expect(logs).toMatch(/read failed.*SyntaxError/);
  expect(logs).toMatch(/map failed.*SyntaxError/);
});

test('each malformed object that only a watch sees is reported too', async () => {
  await rig.settle();
  const fans = Array.from({ length: 12 }, (_, i) => object('Fan', `fan-${i}`, { team: 'red', home: BAD }));
  expect(failures(await given(...fans))).toEqual({});
  expect(await rig.hub.warnings('default')).toHaveLength(12);
  expect(await rig.hub.warnings('default', 'fan-3')).toEqual([
    'Fan Malformed: Fan default/fan-3 is malformed: spec.home: expected https',
  ]);
});

test('a list tells whoever asks what it has left out', async () => {
  await rig.hub.apply(player('ann'), player('bob', BAD));
  const leftOut = [];
  const listed = await rig.hub.kube.list(Player, {}, { onMalformed: ({ object }) => leftOut.push(object) });
  expect([listed, leftOut]).toMatchObject([[{ metadata: { name: 'ann' } }], [{ metadata: { name: 'bob' } }]]);
});
