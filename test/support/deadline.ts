/** How long a test waits for anything to come about. Periodic resync is off, so only a watch or a timer can meet it. */
export const DEADLINE = 60_000;
