export default { test: { dir: import.meta.dirname, include: ['run.ts'], testTimeout: 60_000 } };
