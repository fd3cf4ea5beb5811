/** The exit code of a command that was stopped part-way, as shells give it. */
export const INTERRUPTED = 130;

/** Aborts on Ctrl-C or SIGTERM, so that a command can clean up. A second Ctrl-C ends it at once. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAtMs = 0;
  const onSignal = () => {
    // npm passes a terminal's Ctrl-C on to its script, which then gets the one key press twice.
    if (!controller.signal.aborted) firstAtMs = performance.now();
    else if (performance.now() - firstAtMs > 500) process.exit(INTERRUPTED);
    controller.abort();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  return controller.signal;
}
