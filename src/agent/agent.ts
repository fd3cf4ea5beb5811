// The agent of this thread: its settings, hooks and metrics.
import type { MeterProvider } from '@opentelemetry/api';
import { installAdapters } from './adapters.js';
import { loadSettings } from './config/load.js';
import { pause, settings } from './config/settings.js';
import type * as Control from './control/start.js';
import { reportRefusal, watchLimit } from './defences/counts.js';
import { contain } from './faults.js';
import { asExporter, currentFrame } from './frame.js';
import { runJob } from './inbound/job.js';
import { asSeenBy } from './outbound/sockets/opener.js';
import { patchBundled } from './package-hook.js';
import { onNextActivity } from './telemetry/activity.js';
import { serveMetrics } from './telemetry/endpoint.js';
import { flush } from './telemetry/flush.js';
import { collectorUrl, registered, useTracerProvider } from './telemetry/host.js';
import { attachMeterProvider } from './telemetry/otel-metrics.js';
import type * as OwnMetrics from './telemetry/own/metrics.js';
import { joinPeers } from './telemetry/peers.js';
import { addMetricsTo } from './telemetry/prometheus.js';
import { localSamples } from './telemetry/samples.js';
import { sdk, wantOwnTracer } from './telemetry/tracing.js';
import { listedIn } from './telemetry/variables.js';

const LOOK_FOR_METERS_EVERY_MS = 1000;
const ownMetrics = () => require('./telemetry/own/metrics.js') as typeof OwnMetrics;

const isTelemetryDisabled = () => listedIn('OTEL_SDK_DISABLED')?.includes('true');

let isInstalled = false;
let isStandalone = false;
let hasEndpoint = false;
let givenMeters: MeterProvider | undefined;
let ownMeters: MeterProvider | undefined;

/** The API has no stand-in for a meter provider that is registered later, so the agent keeps looking. */
function followMeterProvider(): void {
  const provider = givenMeters ?? registered()?.metrics ?? ownMeters;
  if (provider) contain('metrics', () => attachMeterProvider(provider, localSamples));
}

function openEndpoint(): void {
  if (hasEndpoint) return;
  hasEndpoint = true;
  if (contain('peers', joinPeers) !== 'serves') return;
  // An installed program, such as cross-env or nest, may only be starting the service that needs the port.
  if (process.argv[1]?.includes('node_modules')) onNextActivity(serveMetrics);
  else contain('metrics', () => asExporter(serveMetrics));
}

function install(): void {
  if (isInstalled) return;
  isInstalled = true;
  loadSettings();
  installAdapters();
  if (process.env.STORMGAUGE_CONTROL_URL?.trim())
    contain('control', () => (require('./control/start.js') as typeof Control).startControl());
  if (process.env.STORMGAUGE_METRICS_PORT) openEndpoint();
  if (collectorUrl && !isTelemetryDisabled()) wantOwnTracer();
  // Loading the tracer when a server starts to listen spares its first request the wait.
  onNextActivity(() => settings().mode !== 'off' && sdk());
  onNextActivity(() => {
    followMeterProvider();
    setInterval(followMeterProvider, LOOK_FOR_METERS_EVERY_MS).unref();
  });
}

/** What `--import stormgauge/register` adds: a metrics port, and a tracer unless the application has its own. */
function installStandalone(): void {
  if (isStandalone) return;
  isStandalone = true;
  if (!isTelemetryDisabled()) {
    if (listedIn('OTEL_TRACES_EXPORTER')?.[0] !== 'none') wantOwnTracer();
    if (listedIn('OTEL_METRICS_EXPORTER')?.includes('otlp'))
      onNextActivity(() => {
        if (!givenMeters && !registered()?.metrics) ownMeters = ownMetrics().startMetrics();
        followMeterProvider();
      });
  }
  install();
  openEndpoint();
}

export const agent = {
  install: () => void contain('start', install),
  installStandalone: () => void contain('start', installStandalone),
  patchBundled,
  asSeenBy,
  pause,
  flush,
  runJob,
  callerSignal: () => currentFrame().scope?.callerSignal,
  reportRefusal,
  watchLimit,
  addMetricsTo,
  useTracerProvider,
  useMeterProvider(provider: MeterProvider): void {
    givenMeters = provider;
    followMeterProvider();
  },
};
