// A server in any language, in a process of its own, which prints the port that it was given.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { vi } from 'vitest';

/** The process inherits only PATH. `printed(pattern)` gives the pattern's first group, once it has appeared. */
export function startServer(program, args, { env = {}, cwd = undefined } = {}) {
  const child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });
  const exited = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => {
      output += chunk;
    });
  const printed = (pattern) =>
    Promise.race([
      vi.waitFor(
        () => pattern.exec(output)?.[1] ?? Promise.reject(new Error(`No ${pattern} in: ${output}`)),
        {
          timeout: 120_000,
          interval: 50,
        },
      ),
      exited.then(([code]) => Promise.reject(new Error(`${program} exited with ${code}: ${output}`))),
    ]);
  return {
    printed,
    exited,
    output: () => output,
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
