// What an application may import from the agent. Nothing is hooked, or even loaded, until it is used.
import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import type { Instrumentation } from '@opentelemetry/instrumentation';
import type { JobOptions } from './inbound/job.js';
import { sharedAgent } from './shared.js';
import type { MetricsRegistry } from './telemetry/prometheus.js';
import { VERSION } from './version.js';

// No public type names one of OpenTelemetry's, so they suit every version of it, and a service that has none.
interface InstrumentationConfig {
  enabled?: boolean;
}

/**
 * The agent, for the `instrumentations` list of your own OpenTelemetry SDK. It reads the same STORMGAUGE_MODE
 * and STORMGAUGE_CONFIG, and starts no SDK. It serves metrics only if STORMGAUGE_METRICS_PORT is set.
 */
export class StormgaugeInstrumentation {
  readonly instrumentationName = 'stormgauge';
  readonly instrumentationVersion: string = VERSION;
  private config: InstrumentationConfig = {};

  constructor(config: InstrumentationConfig = {}) {
    this.setConfig(config);
    if (this.config.enabled) this.enable();
  }

  enable(): void {
    sharedAgent()?.install();
    sharedAgent()?.pause(false);
  }

  /** Lets every call through, uncounted, until `enable`. */
  disable(): void {
    sharedAgent()?.pause(true);
  }

  setTracerProvider(provider: object): void {
    // The API's stand-in leads to the global provider, which the agent finds by itself.
    if (!('getDelegate' in provider)) sharedAgent()?.useTracerProvider(provider as TracerProvider);
  }

  setMeterProvider(provider: object): void {
    if (provider.constructor.name !== 'NoopMeterProvider')
      sharedAgent()?.useMeterProvider(provider as MeterProvider);
  }

  setConfig(config: InstrumentationConfig): void {
    this.config = { enabled: true, ...config };
  }

  getConfig(): InstrumentationConfig {
    return this.config;
  }
}
StormgaugeInstrumentation satisfies new () => Instrumentation;

/**
 * Runs one job or message as the agent would an inbound request, so that its retries are recognised and
 * governed. Open a scope for each item, not around a loop that polls.
 */
export async function withScope<T>(work: () => T, options: JobOptions = {}): Promise<Awaited<T>> {
  const agent = sharedAgent();
  return await (agent ? agent.runJob(work, options) : work());
}

/**
 * Sends the spans that have ended, and waits up to 2 s for the collector to take them. Call it before answering in
 * a function that is frozen between requests. It never rejects.
 */
export async function flush(): Promise<void> {
  await sharedAgent()?.flush();
}

/** Fires when the caller of the request being served hangs up. Outside a request, or with no agent, it never fires. */
export function callerSignal(): AbortSignal {
  return sharedAgent()?.callerSignal() ?? new AbortController().signal;
}

/** Adds the agent's metrics to a prom-client registry of your own. */
export function registerMetrics(registry: MetricsRegistry): void {
  sharedAgent()?.addMetricsTo(registry);
}
