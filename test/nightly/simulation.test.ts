import { expect, test } from 'vitest';
import { firstFailure } from '../simulation/search.ts';
import { simulate } from '../simulation/simulation.ts';

test('in ten thousand schedules, every key ends up to date, runs once at a time and gets one letter a streak', async () => {
  expect(await firstFailure(simulate, 10_000)).toBeUndefined();
});
