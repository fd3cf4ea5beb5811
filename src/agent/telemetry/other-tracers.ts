// Datadog and Sentry trace a process without OpenTelemetry's API, so each is read through what it keeps globally.
// The agent needs three things of another tracer: its trace id, which calls are its uploads, and not to be traced by it.
import type { ClientRequest } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';

export interface SpanIds {
  readonly traceId: string;
  readonly spanId?: string | undefined;
}

export interface OtherTracer {
  /** The trace that the running code is in. */
  activeTrace(): SpanIds | undefined;
  /** Whether the running code is the tracer's own upload. */
  isUploading(): boolean;
  /** The tracer does not trace the requests that `work` starts before it returns. */
  unseen<T>(work: () => T): T;
}

interface DatadogStorage {
  getStore(): { noop?: boolean } | undefined;
  run<T>(store: object, work: () => T): T;
}

interface SentryScope {
  getPropagationContext(): { traceId: string; propagationSpanId?: string };
  getScopeData(): { sdkProcessingMetadata: Record<string, unknown> };
  setSDKProcessingMetadata(metadata: object): void;
  getClient(): { getOptions(): { propagateTraceparent?: boolean } } | undefined;
}

interface SentryCarrier {
  readonly defaultIsolationScope?: SentryScope;
  /** Its async context strategy, which `Sentry.init` sets. */
  readonly acs?: {
    getCurrentScope(): SentryScope;
    getIsolationScope(): SentryScope;
  };
}

const globals = globalThis as {
  _ddtrace?: { scope(): { active(): { context(): { toTraceId(as128Bits: true): string } } | null } };
  __SENTRY__?: { version: string } & Record<string, SentryCarrier>;
};

let datadogStorage: DatadogStorage | null | undefined;

/** dd-trace runs every upload with `noop` in this store, and traces nothing that runs so. */
function storageOfDatadog(): DatadogStorage | null {
  if (datadogStorage !== undefined) return datadogStorage;
  const { cache } = createRequire(process.execPath);
  const suffix = join('packages', 'datadog-core', 'src', 'storage.js');
  const file = Object.keys(cache).find((each) => each.endsWith(suffix)) ?? '';
  datadogStorage = (cache[file]?.exports.storage?.('legacy') as DatadogStorage | undefined) ?? null;
  return datadogStorage;
}

const datadog: OtherTracer = {
  activeTrace() {
    const traceId = globals._ddtrace?.scope().active()?.context().toTraceId(true);
    return traceId ? { traceId } : undefined;
  },
  isUploading: () => storageOfDatadog()?.getStore()?.noop === true,
  unseen(work) {
    const storage = storageOfDatadog();
    return storage ? storage.run({ noop: true }, work) : work();
  },
};

const SENTRY_SUPPRESSED = '__SENTRY_SUPPRESS_TRACING__';
const sentryCarrier = () => globals.__SENTRY__?.[globals.__SENTRY__.version];

const sentry: OtherTracer = {
  activeTrace() {
    const { acs, defaultIsolationScope } = sentryCarrier() ?? {};
    // Outside a request, Sentry has one trace id for the whole life of the process.
    if (!acs || acs.getIsolationScope() === defaultIsolationScope) return undefined;
    const { traceId, propagationSpanId } = acs.getCurrentScope().getPropagationContext();
    return { traceId, spanId: propagationSpanId };
  },
  isUploading: () =>
    sentryCarrier()?.acs?.getCurrentScope().getScopeData().sdkProcessingMetadata[SENTRY_SUPPRESSED] === true,
  unseen(work) {
    const scope = sentryCarrier()?.acs?.getCurrentScope();
    if (!scope || sentry.isUploading()) return work();
    // `withScope` would not do: with two versions of OpenTelemetry's API installed it gives the process's one scope.
    scope.setSDKProcessingMetadata({ [SENTRY_SUPPRESSED]: true });
    try {
      return work();
    } finally {
      scope.setSDKProcessingMetadata({ [SENTRY_SUPPRESSED]: undefined });
    }
  },
};

const NONE: readonly OtherTracer[] = [];

/** Those that are in the process now. Either may start at any time. */
export function otherTracers(): readonly OtherTracer[] {
  if (!globals.__SENTRY__) return globals._ddtrace ? [datadog] : NONE;
  return globals._ddtrace ? [datadog, sentry] : [sentry];
}

export function hasDatadog(): boolean {
  return globals._ddtrace !== undefined;
}

/** Sentry writes `traceparent` after the agent's hooks have run, and only on a request that has none. */
export function sentryWritesTraceparent(): boolean {
  return sentryCarrier()?.acs?.getCurrentScope().getClient()?.getOptions().propagateTraceparent === true;
}

const UPLOADERS = /OTel-OTLP-Exporter|^NewRelic-NodeAgent\/|^apm-agent-nodejs\//;

/**
 * Whether a request looks like a tracer's upload. This finds those that `isUploading` cannot: New Relic's and
 * Elastic's, and those of a tracer that is inside a bundle or has no working context.
 */
export function isUpload(request: ClientRequest): boolean {
  const userAgent = request.getHeader('user-agent');
  return (
    (userAgent !== undefined && UPLOADERS.test(String(userAgent))) ||
    (request.method !== 'GET' &&
      (request.hasHeader('datadog-meta-lang') || request.path.includes('&sentry_client=')))
  );
}
