// An OTLP exporter that never holds the process open. The stock ones' sockets and retry timers keep a finished
// script alive for ten seconds when the collector is down, and they lose what is buffered at `process.exit()`.
import { setTimeout as wait } from 'node:timers/promises';
import { decode } from '../../../conventions/control/protobuf.js';
import { contain } from '../../faults.js';
import { messageOf, warnOnce } from '../../warn.js';
import { untraced } from '../host.js';
import { numberIn } from '../variables.js';
import { sendAtExit } from './at-exit.js';
import { bodyFor, transportTo } from './channel.js';
import { addressOf, type Destination } from './destination.js';
import type { ExportOutcome, Transport } from './transport.js';

/** OTEL_BSP_MAX_QUEUE_SIZE counts spans, of which few come near 2 KiB. */
const MAX_UNSENT_BYTES = Math.max(2048, numberIn('OTEL_BSP_MAX_QUEUE_SIZE') ?? 0) * 2048;
const RETRY_WAITS_MS = [1000, 3000];
const MAX_RETRY_AFTER_MS = 300_000;
/** Batches that waited out one `Retry-After` are spread over this long. */
const SPREAD_MS = 500;

/** The answers for spans and for metrics have the same fields, under different names in JSON. */
const REPLY = { partialSuccess: [1, { rejectedSpans: [1, 'uint'], errorMessage: [2, 'string'] }] } as const;

interface Reply {
  readonly partialSuccess?: { rejectedSpans?: number; rejectedDataPoints?: number; errorMessage?: string };
}

interface Batch {
  readonly body: Uint8Array;
  /** Whether it is with the collector, which has yet to answer. */
  isWritten: boolean;
  /** Its latest trip to the collector. */
  trip?: Promise<unknown>;
}

export class OtlpSender {
  private readonly transport: Transport;
  private readonly batches = new Set<Batch>();
  private unsentBytes = 0;
  /** A collector that asks for a pause gets it from every batch, not only the one that it refused. */
  private pausedUntilMs = 0;
  private isExiting = false;

  constructor(private readonly destination: Destination) {
    this.transport = transportTo(destination);
  }

  /** For a listener to `exit`. `flush` hands over whatever has not been exported yet. */
  deliverBeforeExit(flush?: () => void): void {
    contain('exit', () => {
      this.isExiting = true;
      flush?.();
      const bodies = [...this.batches].filter((batch) => !batch.isWritten).map((batch) => batch.body);
      const cause = bodies.length > 0 && sendAtExit(this.destination, bodies);
      if (cause) this.warn(cause);
    });
  }

  /** Waits for the batches that are on their way, and not for those that are waiting to be tried again. */
  async sent(): Promise<void> {
    await Promise.allSettled([...this.batches].map((batch) => batch.trip));
  }

  /** `message` is an encoded export request. */
  send(message: Uint8Array | undefined): void {
    if (this.unsentBytes >= MAX_UNSENT_BYTES) {
      this.warn('it is too slow');
      return;
    }
    if (!message) return;
    const batch = { body: bodyFor(this.destination, message), isWritten: false };
    this.batches.add(batch);
    this.unsentBytes += batch.body.length;
    if (this.isExiting) return;
    this.deliver(batch)
      .catch((error) => this.warn(messageOf(error)))
      .finally(() => {
        this.batches.delete(batch);
        this.unsentBytes -= batch.body.length;
      });
  }

  private async deliver(batch: Batch): Promise<void> {
    for (const waitMs of [...RETRY_WAITS_MS, undefined]) {
      while (performance.now() < this.pausedUntilMs)
        await pause(this.pausedUntilMs - performance.now() + Math.random() * SPREAD_MS);
      const trip = this.carry(batch);
      batch.trip = trip;
      const result = await trip;
      if (result.kind === 'accepted') return this.reportPartialSuccess(result.reply);
      this.warn(result.cause);
      if (result.kind === 'rejected') return;
      const untilMs = performance.now() + Math.min(result.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
      this.pausedUntilMs = Math.max(this.pausedUntilMs, untilMs);
      if (waitMs !== undefined) await pause(waitMs * (0.5 + Math.random()));
    }
  }

  private async carry(batch: Batch): Promise<Exclude<ExportOutcome, { kind: 'stale' }>> {
    let isSettled = false;
    const onWritten = () => {
      batch.isWritten = !isSettled;
    };
    const result = await untraced(() => this.transport(batch.body, onWritten));
    isSettled = true;
    batch.isWritten = false;
    // After a freeze, every kept-alive connection may be dead. Each is dropped when it is found so, which ends the
    // recursion.
    return result.kind === 'stale' ? this.carry(batch) : result;
  }

  /** What a collector rejects in this way must not be sent again. */
  private reportPartialSuccess(reply: Buffer): void {
    const { rejectedSpans, rejectedDataPoints, errorMessage } = this.read(reply)?.partialSuccess ?? {};
    const rejected = Number(rejectedSpans ?? rejectedDataPoints ?? 0);
    if (!rejected && !errorMessage) return;
    const what = rejected ? `rejected ${rejected} of the ${this.items} in a batch` : `took the ${this.items}`;
    const reason = errorMessage ? `, and said ${JSON.stringify(String(errorMessage).slice(0, 300))}` : '';
    warnOnce(
      rejected ? 'export-rejected' : 'export-remark',
      `${addressOf(this.destination)} ${what}${reason}.`,
    );
  }

  private read(reply: Buffer): Reply | undefined {
    try {
      return this.destination.protocol === 'http/json'
        ? JSON.parse(`${reply}`)
        : (decode(REPLY, reply) as Reply);
    } catch {
      // The status has said that the batch arrived, whatever a proxy put in the body.
      return undefined;
    }
  }

  private get items(): string {
    return this.destination.signal === 'traces' ? 'spans' : 'metrics';
  }

  private warn(cause: string): void {
    const { signal, variable } = this.destination;
    const remedy = signal === 'traces' ? 'Start `stormgauge collect` or set' : 'Set';
    const off = variable.startsWith('OTEL')
      ? `, or turn this off with OTEL_${signal.toUpperCase()}_EXPORTER=none`
      : '';
    const advice =
      /(?:401|UNAUTHENTICATED)$/.test(cause) && !off
        ? 'Set STORMGAUGE_INGEST_TOKEN'
        : `${remedy} ${variable}${off}`;
    warnOnce(
      off ? 'export' : 'export-collector',
      `cannot send ${this.items} to ${addressOf(this.destination)}: ${cause}. The application is not affected. ${advice}.`,
    );
  }
}

function pause(ms: number): Promise<void> {
  return wait(ms, undefined, { ref: false });
}
