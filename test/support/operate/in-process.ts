import { expect, vi } from 'vitest';
import { runCommand } from '../../../infra/cli/program.ts';
import { awsEnvironment } from '../aws.ts';

const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect'];

/** Like `cliFor`, but each command runs in this process, which saves it a second of loading. Run one at a time. */
export function inProcessCli(target) {
  let interrupt = () => {};

  async function run(...args) {
    const { flags = [], env = {} } = target();
    const output = { stdout: '', stderr: '' };
    using cleanup = new DisposableStack();
    for (const name of Object.keys(output)) {
      const write = vi.spyOn(process[name], 'write').mockImplementation((text) => {
        output[name] += text;
        return true;
      });
      cleanup.defer(() => write.mockRestore());
    }

    const outer = process.env;
    process.env = { ...outer, ...awsEnvironment(), ...env };
    cleanup.defer(() => (process.env = outer));

    const known = new Set(INTERRUPTS.flatMap((event) => process.listeners(event)));
    const added = (event) => process.listeners(event).filter((listener) => !known.has(listener));
    interrupt = () => void added('SIGINT').map((listener) => listener());
    cleanup.defer(() => {
      for (const event of INTERRUPTS) for (const listener of added(event)) process.off(event, listener);
      process.channel?.ref();
    });

    const code = (await runCommand([...args, ...flags])) ?? 0;
    return { code, ...output };
  }

  async function text(...args) {
    const { code, stdout, stderr } = await run(...args);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  return {
    run,
    text,
    json: async (...args) => JSON.parse(await text(...args, '--json')),
    /** What Ctrl-C does to the command under way. */
    interrupt: () => interrupt(),
  };
}
