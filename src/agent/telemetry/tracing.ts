// Spans go to the application's SDK if it has one, and otherwise to ours. The choice is made anew for each
// span, and ours is never registered globally, so an SDK that starts after the agent loses nothing.
import type * as Api from '@opentelemetry/api';
import { contain } from '../faults.js';
import { currentFrame, type Frame } from '../frame.js';
import { api } from './api.js';
import { withinHeaderLimits } from './header-room.js';
import { hostHasSdk, hostProvider, hostSpan, registered } from './host.js';

export interface Sdk {
  readonly tracer: Api.Tracer;
  readonly propagator: Pick<Api.TextMapPropagator, 'inject' | 'extract'>;
}

const STATUS_ERROR = { code: 2 };
const NO_ATTRIBUTES = {};

let host: (Sdk & { readonly provider: Api.TracerProvider }) | undefined;
let own: Sdk | undefined;
let startOwn: (() => Sdk) | undefined;

/** `start` runs when a span is first needed, and only if the application has no SDK by then. */
export function offerSdk(start: () => Sdk): void {
  startOwn = start;
}

export function tracingState(): 'application' | 'agent' | 'off' {
  if (hostHasSdk()) return 'application';
  return own || startOwn ? 'agent' : 'off';
}

const hostPropagator: Sdk['propagator'] = {
  inject: (context, headers, setter) => registered()?.propagation?.inject(context, headers, setter),
  extract: (context, headers, getter) =>
    registered()?.propagation?.extract(context, headers, getter) ?? context,
};

/** The SDK in use, or nothing with tracing off. */
export function sdk(): Sdk | undefined {
  const provider = hostProvider();
  if (provider) {
    if (host?.provider !== provider)
      host = { provider, tracer: provider.getTracer('stormgauge'), propagator: hostPropagator };
    return host;
  }
  if (startOwn) {
    const start = startOwn;
    startOwn = undefined;
    own = contain('sdk', start);
  }
  return own;
}

function parentContext(frame: Frame): Api.Context {
  const active = registered()?.context?.active();
  return active && api().trace.getSpan(active) ? active : (frame.trace ?? active ?? api().ROOT_CONTEXT);
}

/** The span that the running code is in, whichever SDK made it. */
export function currentSpan(): Api.Span | undefined {
  const { trace } = currentFrame();
  return trace ? api().trace.getSpan(trace) : hostSpan();
}

export function startSpan(name: string, options: Api.SpanOptions, frame = currentFrame()) {
  const tracer = sdk()?.tracer;
  return tracer && startUnder(tracer, name, options, parentContext(frame));
}

/** Starts a span in the trace that a caller's headers name, or in a new one. */
export function startRemoteChild(name: string, options: Api.SpanOptions, headers: object) {
  const current = sdk();
  if (!current) return undefined;
  const parent = current.propagator.extract(api().ROOT_CONTEXT, headers, api().defaultTextMapGetter);
  return startUnder(current.tracer, name, options, parent);
}

function startUnder(tracer: Api.Tracer, name: string, options: Api.SpanOptions, parent: Api.Context) {
  // The SDK copies the attributes three times for its sampler, and no sampler that ours can have reads them.
  const { attributes } = options;
  const isSetLater = attributes && tracer === own?.tracer;
  const span = tracer.startSpan(
    name,
    isSetLater ? { ...options, attributes: NO_ATTRIBUTES } : options,
    parent,
  );
  if (isSetLater) span.setAttributes(attributes);
  return { span, context: api().trace.setSpan(parent, span) };
}

/** `headBytes` is the size of the request's own line and headers. */
export function traceHeadersOf(context: Api.Context, headBytes = 0): Record<string, string> {
  const headers = {};
  sdk()?.propagator.inject(context, headers, api().defaultTextMapSetter);
  return withinHeaderLimits(headers, headBytes) ?? {};
}

export function markFailed(span: Api.Span, errorType: string): void {
  span.setAttribute('error.type', errorType).setStatus(STATUS_ERROR);
}
