import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { npmRun } from '../../support/local/outboard-process.ts';
import { useAlone } from '../../support/shared.ts';

const home = useAlone(async (dir) => ({ dir }));

test.each([
  ['set-up', /setup\/run\.js/],
  ['Vitest', /bin\/vitest/],
  ['its worker', /workers\/forks/],
])('a test run leaves no process and no folder of ours when %s is killed outright', async (_, victim) => {
  const TMPDIR = mkdtempSync(join(home.dir, 'tmp-'));
  const folders = () => readdirSync(TMPDIR).filter((name) => name.startsWith('outboard-'));
  const config = join(import.meta.dirname, 'endless/vitest.config.ts');
  const run = npmRun('test', ['--config', config], { cwd: home.dir, env: { TMPDIR } });
  await expect.poll(() => run.stdout).toContain('waiting');
  expect(folders()).toHaveLength(1);

  process.kill(run.descendants().find(({ args }) => victim.test(args)).pid, 'SIGKILL');
  await expect.poll(() => run.survivors(TMPDIR)).toEqual([]);
  expect(folders()).toEqual([]);
});
