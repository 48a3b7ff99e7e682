import type { simulate } from './simulation.ts';

/** The first violation in the schedules of seeds 1 to `schedules`, with the way to repeat it. */
export async function firstFailure(run: typeof simulate, schedules: number): Promise<string | undefined> {
  for (let seed = 1; seed <= schedules; seed++) {
    const { violations } = await run(seed);
    if (violations.length > 0) return `${violations[0]} (npm run simulate -- --seed ${seed} --schedules 1)`;
  }
  return undefined;
}
