import { runCommand } from './program.ts';

// A reader that has seen enough, such as `head`, is no reason to crash.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

// `exec` sets the code itself, to that of its program.
process.exitCode = (await runCommand(process.argv.slice(2))) ?? process.exitCode;
