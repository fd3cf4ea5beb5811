// What holds for every copy of undici: the package, and the one behind Node's `fetch`.
import { channel } from 'node:diagnostics_channel';
import { Stream } from 'node:stream';
import { contain } from '../../faults.js';
import { hostTakesSpans } from '../../telemetry/host.js';

/** OpenTelemetry's undici instrumentation listens here, and the agent never does. */
const sendHeaders = channel('undici:client:sendHeaders');
const MISTAKES =
  /^(?:UND_ERR_(?:INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH|CLOSED|DESTROYED)|ERR_INVALID_|ERR_STORMGAUGE)/;

export const isUndiciTracedByHost = () => sendHeaders.hasSubscribers && contain('span', hostTakesSpans);

/** A network failure has a code. The rest are the application's own doing, such as a bad header. */
export function isMistake(error: unknown): boolean {
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  return typeof code !== 'string' || MISTAKES.test(code);
}

/** undici listens to a body only once it has the request. Until then, the body's error would crash the process. */
export function whenBodyFails(body: unknown, react: (error: Error) => void): void {
  if (body instanceof Stream) body.once('error', react);
}
