import { expect, test } from 'vitest';
import stored from '../../../test/formats/dns-etcd-1.json' with { type: 'json' };
import { keysOf, planKeys } from './etcd-keys.ts';

const WEB = '/skydns/example/svc/shop/web';
const keys = (...targets) => keysOf('/skydns', 'web.shop.svc.example', targets, { owner: 'prod', ttl: 5 });
const entries = (pairs) => [...pairs].map(([key, value]) => ({ key, value, revision: '7' }));
const transactions = (...args) => planKeys(...args).transactions;
const many = (from, to) =>
  keys(...Array.from({ length: to - from }, (_, n) => ({ address: '192.0.2.1', pod: `p${from + n}`, ports: [] })));

test('keys of format 1 are read as ours, and need no change', () => {
  const wanted = keys({ address: '192.0.2.1', pod: 'web-0', ports: [{ name: 'http', protocol: 'tcp', port: 80 }] });
  expect(transactions(entries(Object.entries(stored)), wanted, 'prod')).toEqual([]);
  expect(transactions(entries(Object.entries(stored)), keys(), 'prod')[0]).toHaveLength(2);
});

test('a key of a later format is left untouched and reported', () => {
  expect(() => transactions(entries([[`${WEB}/a`, '{"owner":"prod","v":2}']]), keys(), 'prod')).toThrow('later than 1');
});

test("a lone host is at the service's own key too, for a query of the CNAME itself", () => {
  const host = { address: 'db.example.net', pod: 'a', ports: [] };
  expect([...keys(host, host).keys()]).toEqual([`${WEB}/a`, WEB]);
});

test("with hosts, only the service's answer is directly beneath it, and all else is in another group", () => {
  const ports = [{ name: 'http', protocol: 'tcp', port: 80 }];
  const wanted = keys(
    { address: 'a.example', pod: 'a', ports, ips: ['192.0.2.1'] },
    { address: '192.0.2.2', pod: 'b.c', ports: [] },
  );
  const shape = ([key, value]) => [key.slice(WEB.length).replace(/x\w{12}/, 'x'), JSON.parse(value).group];
  expect(Object.fromEntries([...wanted].map(shape))).toEqual({
    '/192-0-2-1': 'service',
    '/192-0-2-2': 'service',
    '/a/x': 'below',
    '/c/b/x': 'below',
    '/_tcp/_http/a': 'below',
  });
});

test('a change is one transaction where it fits, and otherwise adds before it removes', () => {
  expect(transactions(entries(many(0, 64)), many(64, 128), 'prod').map(({ length }) => length)).toEqual([128]);
  const plan = transactions(entries(many(0, 150)), many(150, 300), 'prod');
  expect(plan.map(({ length }) => length)).toEqual([128, 128, 44]);
  expect(plan.flat().map(({ value }) => value !== undefined)).toEqual([
    ...Array(150).fill(true),
    ...Array(150).fill(false),
  ]);
});

test.each(['{"host":"a"}', '{"owner":"other"}', 'not JSON', 'null'])(
  "%s is a stranger's: never replaced, hidden or removed",
  (value) => {
    for (const key of [WEB, `${WEB}/p0`]) {
      expect(planKeys(entries([[key, value]]), many(0, 1), 'prod')).toEqual({
        transactions: [],
        problems: [expect.stringContaining(`${key} belongs to someone else`)],
      });
      expect(planKeys(entries([[key, value]]), keys(), 'prod')).toEqual({ transactions: [], problems: [] });
    }
  },
);

test.each([
  [`${WEB}/theirs`, '{"host":"192.0.2.9"}', 1],
  [`${WEB}/theirs`, '{"Host":"192.0.2.9"}', 1],
  [`${WEB}/theirs`, 'not JSON', 1],
  [`${WEB}/theirs`, '{"text":"harmless"}', 0],
  [WEB, '{"host":"192.0.2.9"}', 1],
])("a stranger's %s = %s that comes later stops no change, and is reported if it matters", (key, value, count) => {
  const plan = planKeys(entries([[key, value], ...many(0, 1)]), many(1, 2), 'prod');
  expect([plan.transactions.flat().length, plan.problems.length]).toEqual([2, count]);
});
