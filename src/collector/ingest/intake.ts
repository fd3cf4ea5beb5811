/** The one way in for both transports: admit, read, wait for a turn, inflate, decode, and only then store. */
import type { Readable } from 'node:stream';
import { formatDuration } from '../../conventions/format.js';
import type { Span } from '../../traces/span.js';
import type { Access } from '../access.js';
import type { Limits } from '../limits.js';
import { type Log, sparingly } from '../log.js';
import { Bodies } from './bodies.js';
import { decode, type Format } from './decode.js';
import { inflate } from './inflate.js';
import { ACCEPTED, type ExportReceipt, ExportRefusal, REFUSALS } from './refusal.js';
import { Turns } from './turns.js';

/** An SDK sends all three to one endpoint by default. The last two are answered with success and dropped. */
export const SIGNALS = ['traces', 'metrics', 'logs'] as const;
export type IngestSignal = (typeof SIGNALS)[number];
export type IngestTransport = 'http' | 'grpc';

/** A request's message, which may still be compressed. */
export interface Packed {
  bytes: Buffer;
  encoding: string;
}

export interface Export {
  transport: IngestTransport;
  signal: IngestSignal;
  format: Format;
  host: string | undefined;
  authorization: string | undefined;
  stream: Readable;
  /** 0 if the sender does not say. */
  declaredBytes: number;
  /** Takes the message out of its transport's framing. */
  unframe(body: Buffer): Packed | ExportRefusal;
}

export interface IntakeOptions {
  limits: Limits;
  access: Access;
  log: Log;
  onSpans(spans: readonly Span[]): void;
  onAnswer(transport: IngestTransport, result: string): void;
  onLimit(limit: string, hits: number): void;
  onShed(): void;
}

const UNAUTHORIZED = new ExportRefusal(
  'unauthorized',
  'Send the ingest token as "Authorization: Bearer TOKEN".',
);
const DRAINING = new ExportRefusal('shed', 'This collector is shutting down. Retry shortly.');

export class Intake {
  private readonly options: IntakeOptions;
  private readonly log: Log;
  private readonly bodies: Bodies;
  private readonly turns = new Turns();
  private readonly late: ExportRefusal;
  private readonly inFlight = new Set<Promise<unknown>>();
  private draining = false;

  constructor(options: IntakeOptions) {
    this.options = options;
    this.log = sparingly(options.log);
    this.bodies = new Bodies(options.limits);
    const waited = `the request waited longer than limits.queueTime (${formatDuration(options.limits.queueMs)})`;
    this.late = new ExportRefusal('shed', `Overloaded: ${waited}. Retry shortly.`, 'queueTime');
  }

  get inflightBytes(): number {
    return this.bodies.bufferedBytes;
  }

  /** A listener for each server's `connection` event. */
  readonly onConnection = (): void => this.turns.noteConnection();

  async receive(request: Export): Promise<ExportReceipt | ExportRefusal> {
    const { transport, signal } = request;
    const refusal = this.admit(request);
    if (refusal) return this.refuse(transport, refusal);
    const taking = signal === 'traces' ? this.take(request) : this.discard(request);
    this.inFlight.add(taking);
    const answer = await taking;
    this.inFlight.delete(taking);
    if (answer instanceof ExportRefusal) return this.refuse(transport, answer);
    if (signal === 'traces') this.options.onAnswer(transport, 'accepted');
    return answer;
  }

  /** Counts and logs a refusal, and gives it back. */
  refuse(transport: IngestTransport, refusal: ExportRefusal): ExportRefusal {
    const { kind, limit, message } = refusal;
    this.options.onAnswer(transport, REFUSALS[kind].result);
    if (limit) this.options.onLimit(limit, 1);
    if (kind === 'shed') this.options.onShed();
    this.log.warn({ transport, limit, reason: message }, `refused an export: ${kind}`);
    return refusal;
  }

  /** Takes nothing new, and settles once all that it had begun is answered. */
  async drain(): Promise<void> {
    this.draining = true;
    await Promise.all(this.inFlight);
  }

  private admit({ host, authorization }: Export): ExportRefusal | null {
    const hostProblem = this.options.access.hostProblem(host);
    if (hostProblem) return new ExportRefusal('unknown-host', hostProblem);
    if (!this.options.access.grants('ingest', authorization)) return UNAUTHORIZED;
    return this.draining ? DRAINING : null;
  }

  private async take(request: Export): Promise<ExportReceipt | ExportRefusal> {
    const body = await this.bodies.read(request.stream, request.declaredBytes);
    if (body instanceof ExportRefusal) return body;
    return this.turns.take((waitedMs) => {
      this.bodies.release(body);
      if (waitedMs > this.options.limits.queueMs) return this.late;
      try {
        return this.store(request, this.bodies.join(body));
      } catch (error) {
        this.log.error({ error: (error as Error).stack }, 'failed on an export');
        return new ExportRefusal('fault', 'The collector failed on this request. Its log says why.');
      }
    });
  }

  private store({ unframe, format }: Export, body: Buffer): ExportReceipt | ExportRefusal {
    const { limits, onSpans, onLimit } = this.options;
    const packed = unframe(body);
    if (packed instanceof ExportRefusal) return packed;
    const bytes = inflate(packed.bytes, packed.encoding, limits.requestBytes);
    if (bytes instanceof ExportRefusal) return bytes;
    const batch = decode(bytes, format, limits);
    if (batch instanceof ExportRefusal) return batch;
    onSpans(batch.spans);
    if (batch.truncated > 0) onLimit('attributeLength', batch.truncated);
    return { rejectedSpans: batch.rejected, message: batch.rejection };
  }

  /** Reads the body before it answers, since some senders take an early answer for a broken connection. */
  private async discard({ stream }: Export): Promise<ExportReceipt> {
    await this.bodies.skip(stream);
    return ACCEPTED;
  }
}
