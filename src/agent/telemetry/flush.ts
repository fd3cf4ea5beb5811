// Sends what is buffered, for a process that is about to be frozen or to end.
import { asExporter } from '../frame.js';
import { clearTimeout, nextTurn, setTimeout } from '../real-timers.js';
import { messageOf, warnOnce } from '../warn.js';
import { hostSdk, hostTakesSpans } from './host.js';

/** A collector that hangs must not add its whole timeout to every request of a function. */
const LONGEST_WAIT_MS = 2000;

type Source = () => Promise<void> | undefined;

const sources: Source[] = [async () => (hostTakesSpans() ? hostSdk()?.forceFlush?.() : undefined)];

export function onFlush(source: Source): void {
  sources.push(source);
}

/** For a source that cannot be flushed synchronously, and so must be done before the `exit` event. */
export function onBeforeExit(source: Source): void {
  process.once('beforeExit', () => drain(source));
}

async function drain(source: Source): Promise<void> {
  try {
    await asExporter(source);
  } catch (error) {
    warnOnce('export', `cannot export telemetry: ${messageOf(error)}.`);
  }
}

export async function flush(): Promise<void> {
  // The span of a response that has just been ended closes later in this turn of the event loop.
  await nextTurn();
  let timer: NodeJS.Timeout | undefined;
  // This timer also keeps the process alive meanwhile, which the exports' sockets never do.
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, LONGEST_WAIT_MS);
  });
  await Promise.race([Promise.all(sources.map(drain)), late]);
  clearTimeout(timer);
}
