import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { defineKind } from '../kube/kind.ts';
import { watch } from './watch.ts';

const object = { metadata: { namespace: 'shop', name: 'db' }, data: { config: 'hunter2' } };
const parse = ({ data }) => JSON.parse(data.config);

function failureOf(plural, { config = z.string(), ...options }) {
  const schema = z.object({ data: z.object({ config }) });
  const kind = defineKind({ group: '', version: 'v1', kind: 'Thing', plural, namespaced: true, schema });
  const watched = watch(kind, { keep: (whole) => whole, ...options });
  try {
    return [...watched.keys(watched.observe(object))];
  } catch (error) {
    return inspect(error);
  }
}

function throwText({ data }) {
  throw data.config;
}

function* lazyKeys({ kept }) {
  yield parse(kept);
}

describe.each([
  ['keep', { keep: parse }, 'SyntaxError'],
  ['where', { where: parse }, 'SyntaxError'],
  ['keys', { keys: lazyKeys }, 'SyntaxError'],
  ['a thrown string', { keep: throwText }, 'Error'],
  ['a refinement that throws', { config: z.string().refine((text) => JSON.parse(text)) }, 'SyntaxError'],
  [
    "a refinement's message",
    { config: z.string().refine(() => false, { error: ({ input }) => input }) },
    'data.config',
  ],
])('a failure in %s', (_, options, told) => {
  test.each(['secrets', 'configmaps'])('does not quote %s', (plural) => {
    expect(failureOf(plural, options)).not.toContain('hunter2');
    expect(failureOf(plural, options)).toContain(told);
  });

  test('is told in full of any other kind', () => {
    expect(failureOf('things', options)).toContain('hunter2');
  });
});
