import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { vi } from 'vitest';

/** Runs Node until the test ends, in a process group of its own, as a shell runs a job. */
export function launch(args, onTestFinished, options = {}) {
  const child = spawn(process.execPath, args, { detached: true, ...options });
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output))
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  const signalGroup = (signal) => {
    try {
      return process.kill(-child.pid, signal);
    } catch {
      return false;
    }
  };
  onTestFinished(() => void signalGroup('SIGKILL'));
  return {
    child,
    output,
    finished: once(child, 'close').then(([code]) => ({ code, ...output })),
    pressCtrlC: () => signalGroup('SIGINT'),
    anyProcessLeft: () => signalGroup(0),
    /** The first match in what it has printed. */
    printed: (pattern) =>
      vi.waitFor(() => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (!match) throw new Error(`No ${pattern} in:\n${output.stdout}${output.stderr}`);
        return match;
      }, 50_000),
  };
}
