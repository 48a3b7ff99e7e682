import { test } from 'vitest';
import { expectExactRace, expectExactUnderWorkloads } from '../support/quota/workloads.ts';
import { useStack } from '../support/stack.ts';

const stack = useStack({ controllers: { quota: {} } });

test('of 200 creates racing for 20 places exactly 20 are admitted', () => expectExactRace(stack.hub, 200));

test.each([2, 3, 4])('usage never passes the limit and all that fits is admitted, with seed %i', (seed) =>
  expectExactUnderWorkloads(stack.hub, seed, 12),
);
