// The agent's own tracer. Beside another tracer it makes its own spans all the same, under that tracer's ids.
import type * as Api from '@opentelemetry/api';
import type { HeaderReader } from '../../../policy/classification.js';
import { currentFrame, type Frame } from '../../frame.js';
import { SPAN_KIND } from '../api.js';
import { hasOtherTracer, hostHasSdk, hostSpan } from '../host.js';
import { onHostSpan } from '../host-instrumentation.js';
import { otherTracers, type SpanIds } from '../other-tracers.js';
import { attributesIn, type SpanOptions, type Started, type TraceContext } from '../span.js';
import { numberIn } from '../variables.js';
import { startExporters } from './exporters.js';
import { formatsFromEnvironment } from './propagation.js';
import { samplerFromEnvironment } from './sampler.js';
import { type Carried, isFirstUse, LocalTrace, OwnSpan, type Recorder } from './span.js';

const NOTHING_CARRIED: Carried = {};

const limitIn = (suffix: string) => numberIn(`OTEL_SPAN_${suffix}`) ?? numberIn(`OTEL_${suffix}`);

export class OwnTracer {
  private readonly formats = formatsFromEnvironment();
  private readonly recorder: Recorder = {
    sample: samplerFromEnvironment(),
    record: startExporters(),
    maxAttributes: limitIn('ATTRIBUTE_COUNT_LIMIT') ?? 128,
    maxValueLength: limitIn('ATTRIBUTE_VALUE_LENGTH_LIMIT') ?? Number.POSITIVE_INFINITY,
  };
  private latestHostSpan: Api.Span | undefined;

  constructor() {
    onHostSpan((hostsSpan, kind) => {
      this.latestHostSpan = hostsSpan;
      // An instrumentation that runs inside our hook starts its span for the request or message just after ours.
      const span = currentFrame().trace;
      if (span instanceof OwnSpan && span.kind === kind) span.shareIds(hostsSpan.spanContext(), hostsSpan);
    });
  }

  start(name: string, options: SpanOptions, { trace: parent }: Frame): Started {
    if (!(parent instanceof OwnSpan)) return this.startRoot(name, options, NOTHING_CARRIED);
    const { trace } = parent;
    if (trace.isIdOpen) {
      // A job may run under a span that lasts as long as its worker. Its trace must not collect every job.
      const theirs = activeTraceOfOthers();
      if (theirs && isFirstUse(theirs.traceId)) parent.shareIds(theirs);
      trace.isIdOpen = false;
    }
    parent.hasChildren = true;
    return described(new OwnSpan(name, options.kind, trace, parent.id), options);
  }

  startRemoteChild(name: string, options: SpanOptions, headers: object): Started {
    return this.startRoot(name, options, this.read(headers));
  }

  headersOf(context: TraceContext): Record<string, string> {
    const headers = {};
    if (context instanceof OwnSpan) for (const format of this.formats) format.write(context, headers);
    return headers;
  }

  /** The request of `span` goes out with trace headers that another tracer wrote. */
  follow(span: OwnSpan, header: HeaderReader): void {
    const names = Object.keys(this.headersOf(span));
    const ids = this.read(Object.fromEntries(names.map((name) => [name, header(name)]))).parent;
    if (!ids || ids.spanId === span.id || ids.spanId === span.trace.carried.parent?.spanId) return;
    const latest = this.latestHostSpan;
    span.shareIds(ids, latest?.spanContext().spanId === ids.spanId ? latest : undefined);
  }

  private read(headers: object): Carried {
    const carried: Carried = {};
    for (const format of this.formats) format.read(headers as Record<string, unknown>, carried);
    return carried.parent || carried.baggage || carried.context ? carried : NOTHING_CARRIED;
  }

  private startRoot(name: string, options: SpanOptions, carried: Carried): Started {
    const isIdOpen = !carried.parent && hasOtherTracer();
    const trace = new LocalTrace(this.recorder, carried, isIdOpen);
    // A client span takes the other tracer's trace id now. A request or a job waits until its first call, by when every
    // other tracer has seen it.
    if (isIdOpen && options.kind === SPAN_KIND.client) trace.adoptId(activeTraceOfOthers()?.traceId ?? '');
    return described(new OwnSpan(name, options.kind, trace, carried.parent?.spanId), options);
  }
}

function described(span: OwnSpan, options: SpanOptions): Started {
  // An instrumentation that runs outside our hook has made its span for the same call the active one.
  const twin = hostHasSdk() ? hostSpan() : undefined;
  if (twin?.isRecording() && (twin as { kind?: number }).kind === span.kind)
    span.shareIds(twin.spanContext(), twin);
  if (span.isRecording()) span.setAttributes(attributesIn(options));
  return { span, context: span };
}

function activeTraceOfOthers(): SpanIds | undefined {
  const traceId = hostSpan()?.spanContext().traceId;
  if (traceId && /[^0]/.test(traceId)) return { traceId };
  return otherTracers()
    .map((tracer) => tracer.activeTrace())
    .find(Boolean);
}
