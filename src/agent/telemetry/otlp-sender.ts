// Sends telemetry by OTLP/HTTP without ever holding the process open. The stock exporter's sockets and retry
// timers keep a finished script alive for ten seconds when the collector is down, and it loses what is
// buffered at `process.exit()`.
import { spawnSync } from 'node:child_process';
import type { Agent } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type ExportResult, ExportResultCode } from '@opentelemetry/core';
import { convertLegacyHttpOptions } from '@opentelemetry/otlp-exporter-base/node-http';
import { contain, reportFault } from '../faults.js';
import { asExporter } from '../frame.js';
import { messageOf, warnOnce } from '../warn.js';
import type { LastPost } from './otlp-last-post.js';
import { post } from './otlp-post.js';

interface Encoding<Items> {
  readonly signal: 'traces' | 'metrics';
  readonly type: 'application/x-protobuf' | 'application/json';
  readonly serializer: { serializeRequest(items: Items): Uint8Array | undefined };
}

const MAX_BATCHES = 16;
const RETRIABLE_STATUSES = [429, 502, 503, 504];
const RETRY_WAITS_MS = [1000, 3000];
/** The child has a much shorter timeout of its own. This one is for a child that cannot even start. */
const EXIT_WAIT_MS = 10_000;

interface Batch {
  readonly body: Uint8Array;
  /** Whether it is with the collector, which has yet to answer. */
  written: boolean;
}

export class OtlpSender<Items> {
  private readonly options;
  private readonly batches = new Set<Batch>();
  private agent: Agent | Promise<Agent> | undefined;
  private readonly headers: Record<string, string>;
  private exiting = false;

  constructor(private readonly encoding: Encoding<Items>) {
    const { signal, type } = encoding;
    this.headers = { 'Content-Type': type };
    this.options = convertLegacyHttpOptions({}, signal.toUpperCase(), `v1/${signal}`, {
      'Content-Type': type,
    });
    if (this.options.compression === 'gzip') this.headers['Content-Encoding'] = 'gzip';
    void this.options.headers().then((headers) => Object.assign(this.headers, headers));
  }

  /** Answers at once: the span processor keeps a timer running, and the process alive, until it hears back. */
  export(items: Items, done: (result: ExportResult) => void): void {
    contain('export', () => {
      if (this.batches.size >= MAX_BATCHES) return this.warn('it is too slow');
      const encoded = this.encoding.serializer.serializeRequest(items);
      if (!encoded) return;
      const batch = {
        body: this.options.compression === 'gzip' ? gzipSync(encoded) : encoded,
        written: false,
      };
      this.batches.add(batch);
      if (this.exiting) return;
      asExporter(() => this.deliver(batch))
        .catch((error) => reportFault('export', error))
        .finally(() => this.batches.delete(batch));
    });
    done({ code: ExportResultCode.SUCCESS });
  }

  /** Nothing asynchronous runs during `exit`, so a short-lived child sends what `flush` hands over. */
  deliverBeforeExit(flush?: () => void): void {
    contain('exit', () => {
      this.exiting = true;
      flush?.();
      const bodies = [...this.batches].filter((batch) => !batch.written).map((batch) => batch.body);
      if (bodies.length === 0) return;
      const { stdout, error } = spawnSync(process.execPath, [join(__dirname, 'otlp-last-post.js')], {
        input: JSON.stringify({
          signal: this.encoding.signal,
          url: this.options.url,
          headers: this.headers,
          bodies: bodies.map((body) => Buffer.from(body).toString('base64')),
        } satisfies LastPost),
        env: { ...process.env, NODE_OPTIONS: '', ELECTRON_RUN_AS_NODE: '1' },
        timeout: EXIT_WAIT_MS,
        killSignal: 'SIGKILL',
        encoding: 'utf8',
        windowsHide: true,
      });
      if (error || stdout) this.warn(stdout || messageOf(error));
    });
  }

  async forceFlush(): Promise<void> {}

  async shutdown(): Promise<void> {}

  private async deliver(batch: Batch): Promise<void> {
    const { url, timeoutMillis: timeoutMs } = this.options;
    this.agent ??= this.options.agentFactory(new URL(url).protocol);
    const request = {
      url,
      timeoutMs,
      agent: await this.agent,
      headers: this.headers,
    };
    for (const waitMs of [...RETRY_WAITS_MS, undefined]) {
      const answer = await post(request, batch.body, () => {
        batch.written = true;
      });
      if (typeof answer === 'number' && answer < 300) return;
      batch.written = false;
      // A kept-alive connection that the collector has just closed is no cause for a warning.
      if (answer !== 'stale')
        this.warn(typeof answer === 'number' ? `it answered ${answer}` : messageOf(answer));
      if (waitMs === undefined || (typeof answer === 'number' && !RETRIABLE_STATUSES.includes(answer)))
        return;
      await new Promise((resolve) => setTimeout(resolve, waitMs * (0.5 + Math.random())).unref());
    }
  }

  private warn(cause: string): void {
    const { origin, pathname } = new URL(this.options.url);
    const what = this.encoding.signal === 'traces' ? 'spans' : 'metrics';
    const remedy = what === 'spans' ? 'Start `stormgauge collect` or set' : 'Set';
    warnOnce(
      'export',
      `cannot send ${what} to ${origin}${pathname}: ${cause}. The application is not affected. ${remedy} ` +
        `OTEL_EXPORTER_OTLP_ENDPOINT, or turn this off with OTEL_${this.encoding.signal.toUpperCase()}_EXPORTER=none.`,
    );
  }
}
