import { defineConfig } from 'vitest/config';

export default defineConfig({
  // One process runs all the files, so that they share one API server.
  test: { isolate: false, maxWorkers: 1, testTimeout: 120_000, expect: { poll: { timeout: 30_000 } } },
});
