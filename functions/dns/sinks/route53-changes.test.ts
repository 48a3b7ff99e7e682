import { expect, test } from 'vitest';
import stored from '../../../test/formats/dns-route53-1.json' with { type: 'json' };
import { planChanges, writableSets } from './route53-changes.ts';
import { fingerprintOf, readSet } from './route53-sets.ts';

const WEB = 'web.shop.svc.example';
const STYLE = { owner: 'prod', ttl: 5 };
const ports = [{ name: 'http', protocol: 'tcp', port: 80 }];
const wanted = (...targets) => writableSets([], WEB, targets, STYLE);
const at = (...addresses) => wanted(...addresses.map((address) => ({ address, ports: [] })));
const many = (count, prefix) =>
  wanted(
    ...Array.from({ length: count }, (_, n) => ({
      address: `10.0.${n >> 8}.${n & 255}`,
      pod: prefix && `${prefix}${n}`,
      ports,
    })),
  );
const pods = (count, prefix) => many(count, prefix).sets;
const theirs = (Name, Type, Value, more = {}) => readSet({ Name, Type, TTL: 5, ResourceRecords: [{ Value }], ...more });
const summary = (batches) => batches.map((batch) => batch.map(({ action, set }) => `${action} ${set.type}`));

test('sets of format 1 are read as ours, and need no change', () => {
  const { sets } = wanted({ address: '192.0.2.1', pod: 'web-0', ports });
  expect(planChanges(stored.map(readSet), sets, 'prod')).toEqual([]);
  expect(fingerprintOf(stored.map(readSet))).toBe(fingerprintOf(sets));
  expect(planChanges(stored.map(readSet), [], 'prod')[0]).toHaveLength(6);
  expect(planChanges(stored.map(readSet), [], 'pro')).toEqual([]);
});

test('a mark of a later format is left untouched and reported', () => {
  expect(() => planChanges([theirs(`_outboard.${WEB}.`, 'TXT', '"v=2 owner=prod"')], [], 'prod')).toThrow(
    'later than 1',
  );
});

test('hosts that share a name are weighted CNAMEs, which are ours under their mark', () => {
  const { sets } = at('b.example', 'a.example', 'a.example');
  expect(sets.map(({ values, weighted }) => [values[0], weighted?.weight])).toEqual([
    ['a.example.', 1],
    ['b.example.', 1],
    ['"v=1 owner=prod types=CNAME"', undefined],
  ]);
  expect(summary(planChanges(sets, at('a.example').sets, 'prod'))).toEqual([
    ['DELETE CNAME', 'DELETE CNAME', 'CREATE CNAME'],
  ]);
});

test('a host beside an address is given by its own addresses', () => {
  const { sets } = wanted({ address: 'a.example', ips: ['192.0.2.2'], ports: [] }, { address: '192.0.2.1', ports: [] });
  expect(sets).toMatchObject([{ type: 'A', values: ['192.0.2.1', '192.0.2.2'] }, { type: 'TXT' }]);
});

test('an address becomes a CNAME in one batch, deletions first', () => {
  expect(summary(planChanges(at('192.0.2.1').sets, at('a.example').sets, 'prod'))).toEqual([
    ['DELETE A', 'DELETE TXT', 'CREATE CNAME', 'CREATE TXT'],
  ]);
});

test.each([
  ['CNAME', theirs(WEB, 'CNAME', 'a.example'), '192.0.2.1'],
  ['A', theirs(WEB, 'A', '192.0.2.9'), '2001:db8::1'],
  ['MX', theirs(WEB, 'MX', '1 a.example'), 'a.example'],
  ['TXT', theirs(`_outboard.${WEB}`, 'TXT', '"v=1 owner=other types=A"'), '192.0.2.1'],
])("a stranger's %s that is in the way is reported", (type, stranger, address) => {
  expect(writableSets([stranger], WEB, [{ address, ports }], STYLE)).toEqual({
    sets: [],
    problems: [expect.stringContaining(`the ${type} record`)],
  });
});

test("a stranger's record that comes later stops no change to ours", () => {
  const current = [...at('192.0.2.1').sets, theirs(WEB, 'AAAA', '2001:db8::9')];
  const targets = ['192.0.2.2', '2001:db8::2'].map((address) => ({ address, ports: [] }));
  expect(writableSets(current, WEB, targets, STYLE)).toMatchObject({
    sets: at('192.0.2.2').sets,
    problems: [expect.any(String)],
  });
});

test('what a mark does not list is never removed, nor is an alias', () => {
  const [, mark] = at('192.0.2.1').sets;
  const current = [mark, theirs(WEB, 'AAAA', '2001:db8::1'), theirs(WEB, 'A', '', { AliasTarget: {} })];
  expect(summary(planChanges(current, [], 'prod'))).toEqual([['DELETE TXT']]);
});

test('replacing 300 pods takes batches within the limits, and SRV never points at a missing name', () => {
  const batches = planChanges(pods(300, 'old-'), pods(300, 'new-'), 'prod');
  for (const values of batches.map((batch) => batch.flatMap(({ set }) => set.values))) {
    expect(values.length).toBeLessThanOrEqual(1000);
    expect(values.join('').length).toBeLessThanOrEqual(32_000);
  }
  expect(summary(batches).flat().join()).toMatch(
    /^(CREATE A,CREATE TXT,){300}DELETE SRV,CREATE SRV(,DELETE A,DELETE TXT){300}$/,
  );
  expect(summary(batches).map((batch) => batch.at(-1))).not.toContainEqual(expect.stringMatching(/ A$|DELETE SRV/));
});

test.each([
  [() => many(401), "400 of its 401 records, for Route 53's limit of 400 in a record set"],
  [() => many(300, 'a-pod-with-a-long-generated-name-'), '32000 characters in a change batch'],
  [() => at(...Array.from({ length: 101 }, (_, n) => `h${n}.example`)), '100 of its 101 records'],
])('%#: a name past a limit gets as many records as can still be replaced, and the limit is named', (make, limit) => {
  const { sets, problems } = make();
  expect(problems).toEqual([expect.stringContaining(limit)]);
  const longer = sets.map((set) => ({ ...set, ttl: 6 }));
  for (const values of planChanges(sets, longer, 'prod').map((batch) => batch.flatMap(({ set }) => set.values))) {
    expect([values.length <= 1000, values.join('').length <= 32_000]).toEqual([true, true]);
  }
});
