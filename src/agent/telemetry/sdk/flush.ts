import { asExporter } from '../../frame.js';
import { messageOf, warnOnce } from '../../warn.js';

/** For what cannot be flushed synchronously, and so must be done before the `exit` event. */
export function flushBeforeExit(source: { forceFlush(): Promise<void> }): void {
  process.once('beforeExit', () =>
    asExporter(() => source.forceFlush()).catch((error) =>
      warnOnce('export', `cannot export telemetry: ${messageOf(error)}.`),
    ),
  );
}
