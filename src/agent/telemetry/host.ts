// The application's own OpenTelemetry SDK, which it may start at any time or never.
import type * as Api from '@opentelemetry/api';
import { contain } from '../faults.js';
import type { Frame } from '../frame.js';
import { api } from './api.js';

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

let givenProvider: Api.TracerProvider | undefined;

/** Names a provider that the application has not registered globally. */
export function useTracerProvider(provider: Api.TracerProvider): void {
  givenProvider = provider;
  hostProvider();
}

let knownProvider: Api.TracerProvider | undefined;
let providerListener: ((provider: Api.TracerProvider) => void) | undefined;

/** `listener` is told of each provider the first time that `hostProvider` finds it. */
export function onHostProvider(listener: (provider: Api.TracerProvider) => void): void {
  providerListener = listener;
  knownProvider = undefined;
  hostProvider();
}

export function hostProvider(): Api.TracerProvider | undefined {
  const provider = givenProvider ?? registered()?.trace;
  if (provider && provider !== knownProvider) {
    knownProvider = provider;
    contain('span', () => providerListener?.(provider));
  }
  return provider;
}

export function hostHasSdk(): boolean {
  return hostProvider() !== undefined;
}

/** OpenTelemetry's instrumentations mark each function that they wrap. */
export function isWrappedByHost(method: unknown): boolean {
  return (method as { __wrapped?: boolean }).__wrapped === true;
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
