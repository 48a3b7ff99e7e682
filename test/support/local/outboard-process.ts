import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, vi } from 'vitest';
import { ROOT } from '../../../infra/setup/paths.js';
import { awsEnvironment } from '../aws.ts';
import { DEADLINE } from '../deadline.ts';

/** Every live process, with its parent and its command line. */
function processes() {
  const table = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' });
  return [...table.matchAll(/^ *(\d+) +(\d+) +([^Z ]\S*) +(.*)$/gm)].map(([, pid, ppid, , args]) => ({
    pid: Number(pid),
    ppid: Number(ppid),
    args,
  }));
}

const descendantsOf = (root, all = processes()) =>
  all.filter(({ ppid }) => ppid === root).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);

/** Runs the CLI as a user of the checkout does. */
export const outboard = (args, options) => npmRun('outboard', args, options);

/** Runs a script of the checkout from `cwd`, in a process group as a shell would make. */
export function npmRun(script, args, { cwd, env = {}, keep = false }) {
  const npm = spawn('npm', ['run', '--silent', '--prefix', ROOT, script, '--', ...args], {
    cwd,
    env: { ...process.env, ...awsEnvironment(), ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const seen = new Set();
  const run = {
    stdout: '',
    stderr: '',
    /** Resolves once nothing holds its output open. */
    exitCode: once(npm, 'close').then(([code]) => code),
    pid: npm.pid,
    descendants() {
      const now = descendantsOf(npm.pid);
      for (const { pid } of now) seen.add(pid);
      return now;
    },
    /** What still runs of all that `descendants` has seen, and of whatever names `marker` in its command line. */
    survivors: (marker) => processes().filter(({ pid, args }) => seen.has(pid) || args.includes(marker)),
    async ready() {
      await vi.waitUntil(() => run.stdout || npm.exitCode !== null, { timeout: DEADLINE });
      expect(run.stdout, run.stderr).toBe('ready\n');
    },
    ctrlC() {
      if (npm.exitCode !== null || npm.signalCode !== null) return run.exitCode;
      run.descendants();
      process.kill(-npm.pid, 'SIGINT');
      return run.exitCode;
    },
  };
  for (const name of ['stdout', 'stderr']) {
    npm[name].setEncoding('utf8').on('data', (text) => {
      run[name] += text;
    });
  }
  if (!keep) onTestFinished(run.ctrlC);
  return run;
}
