// How an adapter makes a span. With STORMGAUGE_COLLECTOR_URL, or with no SDK in the application, the agent's own
// tracer makes it. Otherwise the application's SDK does. The choice is made anew for each span, and nothing of
// ours is registered globally, so an SDK that starts after the agent loses nothing.
import type * as Api from '@opentelemetry/api';
import type { HeaderReader } from '../../policy/classification.js';
import { contain } from '../faults.js';
import { currentFrame, type Frame } from '../frame.js';
import { api } from './api.js';
import { withinHeaderLimits } from './header-room.js';
import { collectorUrl, hostProvider, hostSpan, hostTakesSpans, registered } from './host.js';
import { OwnSpan } from './own/span.js';
import type { OwnTracer } from './own/tracer.js';
import { type AnySpan, attributesIn, type SpanOptions, type Started, type TraceContext } from './span.js';

export type { AnySpan, Started, TraceContext };

interface Tracer {
  start(name: string, options: SpanOptions, frame: Frame): Started;
  startRemoteChild(name: string, options: SpanOptions, headers: object): Started;
  headersOf(context: TraceContext): Record<string, string>;
}

const STATUS_ERROR = { code: 2 };

let host: HostTracer | undefined;
let own: OwnTracer | undefined;
let isOwnWanted = false;

/** The agent's own tracer is loaded when a span is first needed, unless the application's SDK takes it. */
export function wantOwnTracer(): void {
  isOwnWanted = true;
}

export function tracingState(): 'application' | 'agent' | 'off' {
  if (hostTakesSpans()) return 'application';
  return own || isOwnWanted ? 'agent' : 'off';
}

/** The tracer in use, or nothing with tracing off. */
export function sdk(): Tracer | undefined {
  const provider = hostProvider();
  if (provider && !collectorUrl) {
    if (host?.provider !== provider) host = new HostTracer(provider);
    return host;
  }
  if (isOwnWanted && !own) {
    isOwnWanted = false;
    own = contain('sdk', () => new (require('./own/tracer.js').OwnTracer as typeof OwnTracer)());
  }
  return own;
}

/** The span that the running code is in, whichever tracer made it. */
export function currentSpan(): AnySpan | undefined {
  const { trace } = currentFrame();
  if (trace instanceof OwnSpan) return trace;
  return trace ? api().trace.getSpan(trace) : hostSpan();
}

export function startSpan(name: string, options: SpanOptions, frame = currentFrame()): Started | undefined {
  return sdk()?.start(name, options, frame);
}

/** Starts a span in the trace that a caller's headers name, or in a new one. */
export function startRemoteChild(name: string, options: SpanOptions, headers: object): Started | undefined {
  return sdk()?.startRemoteChild(name, options, headers);
}

/**
 * The trace headers to add to a request that has `header` so far. `headBytes` is the size of its line and headers.
 * Where another tracer has written its own, there are none, and the span takes that tracer's ids.
 */
export function traceHeadersOf(
  context: TraceContext,
  headBytes: number,
  header: HeaderReader,
  { scope }: Frame,
): Record<string, string> | undefined {
  const headers = sdk()?.headersOf(context) ?? {};
  for (const name in headers) {
    const written = name === 'baggage' || name === 'tracestate' ? undefined : header(name);
    // A proxy passes on its caller's headers. Leaving those would cut this service out of the chain.
    if (!written || written === scope?.header?.(name)) continue;
    followHeaders(context, header);
    return undefined;
  }
  return withinHeaderLimits(headers, headBytes);
}

/** The request goes out with another tracer's trace headers, so its span takes the ids in them. */
export function followHeaders(context: TraceContext, header: HeaderReader): void {
  if (context instanceof OwnSpan) own?.follow(context, header);
}

/** `hostsSpan` is what the application's instrumentation made for the same call. */
export function followHostSpan(span: AnySpan | undefined, hostsSpan: Api.Span | undefined): void {
  if (hostsSpan && span instanceof OwnSpan) span.shareIds(hostsSpan.spanContext(), hostsSpan);
}

export function markFailed(span: AnySpan, errorType: string): void {
  span.setAttribute('error.type', errorType).setStatus(STATUS_ERROR);
}

class HostTracer implements Tracer {
  private readonly tracer: Api.Tracer;

  constructor(readonly provider: Api.TracerProvider) {
    this.tracer = provider.getTracer('stormgauge');
  }

  start(name: string, options: SpanOptions, { trace }: Frame): Started {
    const active = registered()?.context?.active();
    if (active && api().trace.getSpan(active)) return this.startUnder(active, name, options);
    const root = active ?? api().ROOT_CONTEXT;
    const parent = trace instanceof OwnSpan ? api().trace.setSpanContext(root, trace.spanContext()) : trace;
    return this.startUnder(parent ?? root, name, options);
  }

  startRemoteChild(name: string, options: SpanOptions, headers: object): Started {
    const { ROOT_CONTEXT, defaultTextMapGetter } = api();
    const parent = registered()?.propagation?.extract(ROOT_CONTEXT, headers, defaultTextMapGetter);
    return this.startUnder(parent ?? ROOT_CONTEXT, name, options);
  }

  headersOf(context: TraceContext): Record<string, string> {
    const headers = {};
    if (!(context instanceof OwnSpan))
      registered()?.propagation?.inject(context, headers, api().defaultTextMapSetter);
    return headers;
  }

  private startUnder(parent: Api.Context, name: string, options: SpanOptions): Started {
    const span = this.tracer.startSpan(
      name,
      { kind: options.kind, attributes: attributesIn(options) },
      parent,
    );
    return { span, context: api().trace.setSpan(parent, span) };
  }
}
