/** The exit code of a command that was stopped part-way, as shells give it. */
export const INTERRUPTED = 130;

/** npm and npx pass each signal on to their script, which then gets one Ctrl-C twice within this time. */
const REPEAT_MS = process.env.npm_execpath ? 500 : 0;

/**
 * Aborts on SIGINT or SIGTERM, with its name as the reason, so that a command can clean up. A second signal exits
 * at once.
 */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAtMs = 0;
  const onSignal = (name: NodeJS.Signals) => {
    if (!controller.signal.aborted) firstAtMs = performance.now();
    else if (performance.now() - firstAtMs > REPEAT_MS) process.exit(INTERRUPTED);
    controller.abort(name);
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  return controller.signal;
}
