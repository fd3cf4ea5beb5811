// Where the agent's own spans go: to STORMGAUGE_COLLECTOR_URL, and to the exporters that the OTEL_* variables name.
import type * as Sdk from '@opentelemetry/sdk-trace-base';
import { contain } from '../../faults.js';
import { asExporter } from '../../frame.js';
import { clearTimeout, setTimeout } from '../../real-timers.js';
import { api } from '../api.js';
import { onBeforeExit, onFlush } from '../flush.js';
import { collectorUrl, otelVariablesAreTheirs, untraced } from '../host.js';
import { type Destination, destinationOf, otlpEndpoint, readOtlpDestination } from '../otlp/destination.js';
import { OtlpSender } from '../otlp/sender.js';
import { SpanWriter } from '../otlp/span-writer.js';
import { chosenBy, numberIn } from '../variables.js';
import { ownResource } from './resource.js';
import { type OwnSpan, SAMPLED } from './span.js';

const EXPORT_EVERY_MS = 1000;
const SCOPE = { name: 'stormgauge' };

type Exporter = (span: OwnSpan) => void;

/** Gathers spans, and has `send` take them when there are enough or the first has waited long enough. */
function batching(keep: Exporter, send: () => void) {
  const delayMs = numberIn('OTEL_BSP_SCHEDULE_DELAY', 0) ?? EXPORT_EVERY_MS;
  const size = Math.min(
    numberIn('OTEL_BSP_MAX_EXPORT_BATCH_SIZE') ?? 512,
    numberIn('OTEL_BSP_MAX_QUEUE_SIZE') ?? Number.POSITIVE_INFINITY,
  );
  let count = 0;
  let timer: NodeJS.Timeout | undefined;
  function sendNow(): void {
    if (count === 0) return;
    count = 0;
    clearTimeout(timer);
    contain('export', send);
  }
  function add(span: OwnSpan): void {
    keep(span);
    if (++count >= size) sendNow();
    else if (count === 1) timer = asExporter(() => setTimeout(sendNow, delayMs).unref());
  }
  return { add, sendNow };
}

/** For an encoding of OpenTelemetry's, which takes spans in its SDK's form. */
function batchingSdkSpans(send: (spans: Sdk.ReadableSpan[]) => void) {
  const spans: Sdk.ReadableSpan[] = [];
  return batching(
    (span) => spans.push(asSdkSpan(span)),
    () => send(spans.splice(0)),
  );
}

function asSdkSpan(span: OwnSpan): Sdk.ReadableSpan {
  const hrTime = (ms: number): [number, number] => [Math.floor(ms / 1e3), Math.floor((ms % 1e3) * 1e6)];
  const { tracestate, parent } = span.trace.carried;
  const context = { ...span.spanContext(), traceState: tracestate && { serialize: () => tracestate } };
  return {
    name: span.name,
    kind: span.kind,
    spanContext: () => context,
    parentSpanContext: span.parentId && {
      ...context,
      spanId: span.parentId,
      isRemote: span.parentId === parent?.spanId,
    },
    startTime: hrTime(span.startMs),
    endTime: hrTime(span.endMs),
    duration: hrTime(span.endMs - span.startMs),
    status: { code: span.isFailed ? 2 : 0 },
    attributes: Object.fromEntries(span.keys.map((key, at) => [key, span.values[at]])),
    links: [],
    events: [],
    ended: true,
    resource: ownResource(),
    instrumentationScope: SCOPE,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  } as Sdk.ReadableSpan;
}

function otlp(destination: Destination | undefined): Exporter | undefined {
  if (!destination) return undefined;
  const sender = new OtlpSender(destination);
  const { add, sendNow } = (destination.protocol === 'http/json' ? asJson : asProtobuf)(sender);
  process.once('exit', () => sender.deliverBeforeExit(sendNow));
  onFlush(() => {
    sendNow();
    return sender.sent();
  });
  return add;
}

function asProtobuf(sender: OtlpSender) {
  const writer = new SpanWriter();
  return batching(
    (span) => writer.add(span),
    () => sender.send(writer.takeRequest(ownResource().attributes, SCOPE.name)),
  );
}

function asJson(sender: OtlpSender) {
  // An inner file is required for the same reason as in `metrics.ts`: the index would load every signal's SDK.
  const { JsonTraceSerializer } =
    require('@opentelemetry/otlp-transformer/build/src/trace/json/index.js') as typeof import('@opentelemetry/otlp-transformer');
  return batchingSdkSpans((spans) => sender.send(JsonTraceSerializer.serializeRequest(spans)));
}

function zipkin(): Exporter {
  const { ZipkinExporter } =
    require('@opentelemetry/exporter-zipkin') as typeof import('@opentelemetry/exporter-zipkin');
  const exporter = new ZipkinExporter();
  let sent: Promise<void> | undefined;
  const { add, sendNow } = batchingSdkSpans((spans) => {
    sent = new Promise((resolve, reject) =>
      untraced(() => exporter.export(spans, ({ error }) => (error ? reject(error) : resolve()))),
    );
    sent.catch(() => {});
  });
  const sendAll = () => {
    sendNow();
    return sent;
  };
  onFlush(sendAll);
  onBeforeExit(sendAll);
  return add;
}

function toConsole(): Exporter {
  const exporter = new (require('@opentelemetry/sdk-trace-base') as typeof Sdk).ConsoleSpanExporter();
  return (span) => exporter.export([asSdkSpan(span)], () => {});
}

/** The Zipkin exporter and the resource detectors report their troubles in OpenTelemetry's own log. */
function logOpenTelemetry(): void {
  const { diagLogLevelFromString } = require('@opentelemetry/core') as typeof import('@opentelemetry/core');
  api().diag.setLogger(new (api().DiagConsoleLogger)(), diagLogLevelFromString(process.env.OTEL_LOG_LEVEL));
}

export function startExporters(): Exporter {
  const toCollector = collectorUrl ? otlp(destinationOf('traces')) : undefined;
  // With STORMGAUGE_COLLECTOR_URL, spans also go by OTLP only if OTEL_EXPORTER_OTLP_ENDPOINT names a different address.
  const isOtlpWanted = !collectorUrl || otlpEndpoint(collectorUrl) === 'another';
  const toOtlp = () => (isOtlpWanted ? otlp(destinationOf('traces', readOtlpDestination)) : undefined);
  const chosen = otelVariablesAreTheirs()
    ? []
    : (chosenBy('OTEL_TRACES_EXPORTER', { otlp: toOtlp, zipkin, console: toConsole }) ?? [toOtlp]);
  const others = chosen.flatMap((start) => start() ?? []);
  if (process.env.OTEL_LOG_LEVEL && !otelVariablesAreTheirs()) logOpenTelemetry();
  // Loading the detectors now spares a request the wait.
  ownResource();
  return (span) => {
    toCollector?.(span);
    if (others.length > 0 && span.trace.flags & SAMPLED && !otelVariablesAreTheirs())
      for (const add of others) add(span);
  };
}
