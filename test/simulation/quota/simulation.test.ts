import { expect, test } from 'vitest';
import { firstViolation, simulate } from './simulation.ts';

test('whatever fails or lands late, no limit is passed, every call is answered in time, and all room comes back', async () => {
  expect(await firstViolation(12)).toBeUndefined();
});

test('a seed always gives the same schedule, in which pods are stored and refused', async () => {
  const { counts } = await simulate(3);
  expect(counts).toEqual((await simulate(3)).counts);
  expect(counts).toMatchObject({ stored: expect.any(Number), 403: expect.any(Number) });
});
