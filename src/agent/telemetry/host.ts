// The application's own OpenTelemetry SDK, which it may start at any time or never.
import type * as Api from '@opentelemetry/api';
import { contain } from '../faults.js';
import { asExporter, type Frame } from '../frame.js';
import { warnOnce } from '../warn.js';
import { api } from './api.js';
import { hasDatadog, otherTracers } from './other-tracers.js';
import { OwnSpan } from './own/span.js';
import type { TraceContext } from './span.js';

/** The agent's own way to the collector. With it, the application's SDK gets no span from the agent. */
export const collectorUrl = process.env.STORMGAUGE_COLLECTOR_URL?.trim() || undefined;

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
    if (!collectorUrl)
      warnOnce(
        'host-sdk',
        "the application's OpenTelemetry SDK takes the agent's spans, so the collector sees only what that SDK " +
          'samples and sends to it. Set STORMGAUGE_COLLECTOR_URL to have the agent send them itself.',
      );
  }
  return provider;
}

export function hostHasSdk(): boolean {
  return hostProvider() !== undefined;
}

export function hostTakesSpans(): boolean {
  return !collectorUrl && hostHasSdk();
}

/**
 * Whether the OTEL_* variables are meant for another tracer. They are if an SDK or dd-trace is in the process and the
 * agent has an address of its own.
 */
export function otelVariablesAreTheirs(): boolean {
  return collectorUrl !== undefined && (hostHasSdk() || hasDatadog());
}

/** What the API gives no way to ask. SDK 1 calls the resource `resource`, and SDK 2 `_resource`. */
interface SdkProvider {
  getDelegate?(): SdkProvider;
  forceFlush?(): Promise<void>;
  readonly resource?: { readonly attributes?: Api.Attributes };
  readonly _resource?: SdkProvider['resource'];
}

/** The SDK's own provider, behind the stand-in that the API registers. */
export function hostSdk(): SdkProvider | undefined {
  const provider = hostProvider() as SdkProvider | undefined;
  return provider?.getDelegate?.() ?? provider;
}

export function hostResource(): Api.Attributes | undefined {
  const provider = hostSdk();
  return (provider?._resource ?? provider?.resource)?.attributes;
}

/**
 * Whether an instrumentation's span stands in for the agent's. OpenTelemetry's instrumentations mark each function
 * that they wrap. Their spans are not enough when the agent sends to the collector itself.
 */
export function isWrappedByHost(method: unknown): boolean {
  return !collectorUrl && (method as { __wrapped?: boolean }).__wrapped === true;
}

/** Whether the running code is an exporter: ours, the application's SDK's or another tracer's. */
export function isExporting(frame: Frame): boolean {
  return (
    frame.exporting === true ||
    registered()?.context?.active().getValue(SUPPRESSED) === true ||
    otherTracers().some((tracer) => tracer.isUploading())
  );
}

/** For the agent's own requests, which no tracer in the process is to see. */
export function untraced<T>(work: () => T): T {
  const suppressed = () => inHostContext(registered()?.context?.active().setValue(SUPPRESSED, true), work);
  return asExporter(otherTracers().reduce((inner, tracer) => () => tracer.unseen(inner), suppressed));
}

/** The active span of the application's SDK. */
export function hostSpan(): Api.Span | undefined {
  const context = registered()?.context?.active();
  return context && api().trace.getSpan(context);
}

export function isHostContext(context: TraceContext | undefined): context is Api.Context {
  return context !== undefined && !(context instanceof OwnSpan);
}

/** Makes `context` active for the application's SDK, if there is one. */
export function inHostContext<T>(context: TraceContext | undefined, work: () => T): T {
  if (!isHostContext(context)) return work();
  const manager = registered()?.context;
  return manager ? manager.with(context, work) : work();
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

/** Whether any tracer besides the agent's is in the process. */
export function hasOtherTracer(): boolean {
  return hostHasSdk() || otherTracers().length > 0;
}
