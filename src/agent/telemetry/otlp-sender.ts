// Sends spans by OTLP/HTTP without ever holding the process open. The stock exporter's sockets and retry
// timers keep a finished script alive for ten seconds when the collector is down, and it loses what is
// buffered at `process.exit()`.
import { spawnSync } from 'node:child_process';
import type { Agent } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type ExportResult, ExportResultCode } from '@opentelemetry/core';
import { convertLegacyHttpOptions } from '@opentelemetry/otlp-exporter-base/node-http';
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import { contain, reportFault } from '../faults.js';
import { asExporter } from '../frame.js';
import { messageOf, warnOnce } from '../warn.js';
import { post } from './otlp-post.js';

const FORMATS = {
  protobuf: { serializer: ProtobufTraceSerializer, type: 'application/x-protobuf' },
  json: { serializer: JsonTraceSerializer, type: 'application/json' },
};
const MAX_BATCHES = 16;
const RETRIABLE_STATUSES = [429, 502, 503, 504];
const RETRY_WAITS_MS = [1000, 3000];
const EXIT_WAIT_MS = 3000;

interface Batch {
  readonly body: Uint8Array;
  /** Whether it is with the collector, which has yet to answer. */
  written: boolean;
}

export class OtlpSender implements SpanExporter {
  private readonly format;
  private readonly options;
  private readonly batches = new Set<Batch>();
  private agent: Agent | Promise<Agent> | undefined;
  private exiting = false;

  constructor(format: keyof typeof FORMATS) {
    this.format = FORMATS[format];
    this.options = convertLegacyHttpOptions({}, 'TRACES', 'v1/traces', { 'Content-Type': this.format.type });
  }

  /** Answers at once: the span processor keeps a timer running, and the process alive, until it hears back. */
  export(spans: ReadableSpan[], done: (result: ExportResult) => void): void {
    contain('export', () => {
      if (this.batches.size >= MAX_BATCHES) return this.warn('it is too slow');
      const encoded = this.format.serializer.serializeRequest(spans);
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
  deliverBeforeExit(flush: () => void): void {
    contain('exit', () => {
      this.exiting = true;
      flush();
      const bodies = [...this.batches].filter((batch) => !batch.written).map((batch) => batch.body);
      if (bodies.length === 0) return;
      const { stdout, error } = spawnSync(process.execPath, [join(__dirname, 'otlp-last-post.js')], {
        input: JSON.stringify({
          url: this.options.url,
          headers: this.ownHeaders(),
          bodies: bodies.map((body) => Buffer.from(body).toString('base64')),
        }),
        env: { ...process.env, NODE_OPTIONS: '', ELECTRON_RUN_AS_NODE: '1' },
        timeout: EXIT_WAIT_MS,
        killSignal: 'SIGKILL',
        encoding: 'utf8',
        windowsHide: true,
      });
      if (error || stdout) this.warn(stdout || messageOf(error));
    });
  }

  async shutdown(): Promise<void> {}

  private async deliver(batch: Batch): Promise<void> {
    const { url, timeoutMillis: timeoutMs } = this.options;
    this.agent ??= this.options.agentFactory(new URL(url).protocol);
    const request = {
      url,
      timeoutMs,
      agent: await this.agent,
      headers: { ...(await this.options.headers()), ...this.ownHeaders() },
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

  private ownHeaders(): Record<string, string> {
    const encoding = this.options.compression === 'gzip' ? { 'Content-Encoding': 'gzip' } : undefined;
    return { 'Content-Type': this.format.type, ...encoding };
  }

  private warn(cause: string): void {
    const { origin, pathname } = new URL(this.options.url);
    warnOnce(
      'export',
      `cannot send spans to ${origin}${pathname}: ${cause}. The application is not affected. Start ` +
        '`stormgauge collect`, point OTEL_EXPORTER_OTLP_ENDPOINT at it, or set OTEL_TRACES_EXPORTER=none.',
    );
  }
}
