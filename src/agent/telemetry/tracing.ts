// Spans go to the application's SDK if it has one, and otherwise to ours. The choice is made anew for each
// span, and ours is never registered globally, so an SDK that starts after the agent loses nothing.
import type * as Api from '@opentelemetry/api';
import { contain } from '../faults.js';
import { currentFrame, type Frame } from '../frame.js';

export interface Sdk {
  readonly tracer: Api.Tracer;
  readonly propagator: Pick<Api.TextMapPropagator, 'inject' | 'extract'>;
}

export interface StartedSpan {
  readonly span: Api.Span;
  /** The parent context with the span in it. */
  readonly context: Api.Context;
}

/** OpenTelemetry's span kinds, spelled out so that a process with tracing off never loads its API. */
export const SPAN_KIND = { server: 1, client: 2, consumer: 4 } as const;
const STATUS_ERROR = { code: 2 };
const SUPPRESSED = Symbol.for('OpenTelemetry SDK Context Key SUPPRESS_TRACING');
const GLOBALS = Symbol.for('opentelemetry.js.api.1');

interface Globals {
  readonly trace?: Api.TracerProvider;
  readonly metrics?: Api.MeterProvider;
  readonly context?: Api.ContextManager;
  readonly propagation?: Api.TextMapPropagator;
}

/** What the application has registered, whichever copy or 1.x version of the API it used. */
export function registered(): Globals | undefined {
  return (globalThis as { [GLOBALS]?: Globals })[GLOBALS];
}

let loadedApi: typeof Api | undefined;
function api(): typeof Api {
  loadedApi ??= require('@opentelemetry/api') as typeof Api;
  return loadedApi;
}

let givenProvider: Api.TracerProvider | undefined;
let host: (Sdk & { readonly provider: Api.TracerProvider }) | undefined;
let own: Sdk | undefined;
let startOwn: (() => Sdk) | undefined;

/** Names a provider that the application has not registered globally. */
export function useTracerProvider(provider: Api.TracerProvider): void {
  givenProvider = provider;
}

/** `start` runs when a span is first needed, and only if the application has no SDK by then. */
export function offerSdk(start: () => Sdk): void {
  startOwn = start;
}

export function hostHasSdk(): boolean {
  return (givenProvider ?? registered()?.trace) !== undefined;
}

export function tracingState(): 'application' | 'agent' | 'off' {
  if (hostHasSdk()) return 'application';
  return own || startOwn ? 'agent' : 'off';
}

/** OpenTelemetry's instrumentations mark each function that they wrap. */
export function isWrappedByHost(method: unknown): boolean {
  return (method as { __wrapped?: boolean }).__wrapped === true;
}

const hostPropagator: Sdk['propagator'] = {
  inject: (context, carrier, setter) => registered()?.propagation?.inject(context, carrier, setter),
  extract: (context, carrier, getter) =>
    registered()?.propagation?.extract(context, carrier, getter) ?? context,
};

/** The SDK in use, or nothing with tracing off. */
export function sdk(): Sdk | undefined {
  const provider = givenProvider ?? registered()?.trace;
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

/** Whether the running code is an exporter, ours or the application's. */
export function isExporting(frame: Frame): boolean {
  return frame.exporting === true || registered()?.context?.active().getValue(SUPPRESSED) === true;
}

/** The active span of the application's SDK. */
export function hostSpan(): Api.Span | undefined {
  const context = registered()?.context?.active();
  return context && api().trace.getSpan(context);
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
  const span = tracer.startSpan(name, options, parent);
  return { span, context: api().trace.setSpan(parent, span) } satisfies StartedSpan;
}

export function traceHeadersOf(context: Api.Context): Record<string, string> {
  const headers = {};
  sdk()?.propagator.inject(context, headers, api().defaultTextMapSetter);
  return headers;
}

export function markFailed(span: Api.Span, errorType: string): void {
  span.setAttribute('error.type', errorType).setStatus(STATUS_ERROR);
}

/** Makes `context` active for the application's SDK, if there is one. */
export function inHostContext<T>(context: Api.Context | undefined, work: () => T): T {
  const manager = registered()?.context;
  return context && manager ? manager.with(context, work) : work();
}

/**
 * The active context, changed to report the span that another instrumentation starts under it. Each one
 * puts its span into the context in order to propagate it, so this needs nothing beyond the API.
 */
export function contextReportingSpan(report: (span: Api.Span) => void): Api.Context | undefined {
  const active = registered()?.context?.active();
  if (!active) return undefined;
  return {
    getValue: (key) => active.getValue(key),
    deleteValue: (key) => active.deleteValue(key),
    setValue(key, value) {
      const next = active.setValue(key, value);
      const span = api().trace.getSpan(next);
      if (span && span === value) contain('span', () => report(span));
      return next;
    },
  };
}
