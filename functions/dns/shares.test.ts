import { expect, test } from 'vitest';
import { findingOf } from './findings.ts';
import { targetsOf } from './records.ts';
import { merge, standingOf } from './shares.ts';

const PARTS = {
  ip: { source: 'a', name: 'ip', auxiliary: true },
  list: { source: 'a', name: 'list' },
  instances: { source: 'b', name: 'instances', byInstance: true },
};

/** Each node is a number for an address, or `bad`, `torn` or `empty`. */
function findings(nodes) {
  const item = (name, node) => {
    if (node === 'empty') return { description: {} };
    if (typeof node === 'string') return { description: { problems: [node] }, unreadable: node === 'torn' };
    const address = `192.0.2.${node}`;
    return { description: name === 'ip' ? { clusterIPs: [address] } : { endpoints: [{ address, ports: [] }] } };
  };
  return Object.values(PARTS).map((part) =>
    findingOf(
      part,
      (nodes[part.name] ?? []).map((node) => item(part.name, node)),
    ),
  );
}

/** What is published while the brake holds whatever is lost. */
function outcome(entry, after) {
  const { gone, lost } = standingOf(findings(after), entry);
  if (gone) return `gone from ${lost}`;
  const merged = merge(findings(after), entry, true);
  if (!merged) return 'left alone';
  const addresses = targetsOf(merged.descriptions).map(({ address }) => address.split('.')[3]);
  return lost.length > 0 ? `${addresses}, lost from ${lost}` : `${addresses}`;
}

test.each([
  ['an emptied list is gone', { list: [1] }, { list: ['empty'] }, 'gone from a'],
  ['a torn list leaves the records', { list: [1] }, { list: ['torn'] }, 'left alone'],
  ['the only instance going bad leaves the records', { instances: [1] }, { instances: ['bad'] }, 'left alone'],
  ['the last good instance leaving is gone', { instances: [1, 'bad'] }, { instances: ['bad'] }, 'gone from b'],
  ['a torn instance spoils no other', { instances: [1] }, { instances: ['torn', 2] }, '2'],
  ['a torn node that gave nothing keeps nothing', { instances: [1] }, { list: ['torn'] }, 'gone from b'],
  ['a torn share stands in as it was', { list: [1], instances: [2] }, { list: ['torn'], instances: [3] }, '1,3'],
  ['a lost share stands in as it was', { list: [1], instances: [2] }, { instances: [3] }, '1,3, lost from a'],
  ['a service that moves to another source loses nothing', { list: [1] }, { instances: [2] }, '2'],
  ['a cluster IP needs no endpoints', { ip: [9], list: [1] }, { ip: [9] }, '9'],
  ['a cluster IP that goes bad stays', { ip: [9], list: [1] }, { ip: ['bad'], list: [1] }, '9'],
  ['a cluster IP that is deleted is lost', { ip: [9], list: [1] }, { list: [1] }, '9, lost from a'],
  ['a cluster IP that is edited away is a change', { ip: [9], list: [1] }, { ip: ['empty'], list: [1] }, '1'],
])('%s', (_, before, after, expected) => {
  expect(outcome({ shares: merge(findings(before), undefined, false).shares }, after)).toBe(expected);
});

test('a row that has no shares is left alone while any part is unreadable', () => {
  expect(outcome({}, { ip: ['torn'], list: [1] })).toBe('left alone');
});
