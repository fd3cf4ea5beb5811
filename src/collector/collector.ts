/** Puts the collector together, and takes it apart in an order that loses nothing it has acknowledged. */
import { isIPv6 } from 'node:net';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Access } from './access.js';
import { OpampServer } from './control/opamp-server.js';
import { startControl } from './control/start.js';
import { ProtectionEvidence } from './history/evidence.js';
import { History } from './history/history.js';
import { GrpcReceiver } from './ingest/grpc.js';
import { Intake } from './ingest/intake.js';
import { listen } from './listen.js';
import { type Log, SILENT } from './log.js';
import { Alerting } from './notify/alerting.js';
import { receiversOf } from './notify/receivers.js';
import { liveAnalysis } from './observer.js';
import { type Api, createApi } from './serve/api.js';
import { createHttpServer } from './serve/http-server.js';
import { Metrics } from './serve/metrics.js';
import { pathPrefixOf } from './serve/path-prefix.js';
import { type Settings, settingsSchema } from './settings.js';
import { Store } from './store/store.js';
import type { Certificate } from './tls.js';
import { Watch } from './watch.js';

export interface CollectorOptions {
  host?: string;
  port: number;
  /** Off by default. A `preferred` port that is taken costs a warning, and gRPC stays off. */
  grpcPort?: number | { preferred: number } | 'off';
  /** The folder for the database. Without it, everything is kept only in memory. */
  data?: string;
  /** From `settingsSchema`. */
  settings?: Settings;
  webhooks?: string[];
  alertmanagers?: string[];
  certificate?: Certificate;
  allowUnauthenticated?: boolean;
  /** Where tokens and receivers' secrets are looked up. Empty by default. */
  env?: NodeJS.ProcessEnv;
  log?: Log;
}

export interface Collector {
  url: string;
  port: number;
  grpcPort: number | null;
  api: Api;
  close(): Promise<void>;
}

/** How long a drain waits for requests that are still arriving. */
const DRAIN_MS = 5000;

export async function startCollector(options: CollectorOptions): Promise<Collector> {
  const {
    host = '127.0.0.1',
    settings = settingsSchema.parse({}),
    env = {},
    log = SILENT,
    certificate,
  } = options;
  const { limits, externalUrl } = settings;
  const urlOf = (name: string) =>
    `${certificate ? 'https' : 'http'}://${isIPv6(name) ? `[${name}]` : name}:${port}`;
  const everywhere = host === '0.0.0.0' || host === '::';
  let port = options.port;
  let closing: Promise<void> | undefined;

  const access = new Access({ ...options, host, env, allowedHosts: settings.allowedHosts, externalUrl });
  const flags = { webhook: options.webhooks, alertmanager: options.alertmanagers };
  const receivers = receiversOf(settings.notify, flags, env);
  const store = new Store(options.data, log);
  const { clock } = store;
  const metrics = new Metrics(settings, receivers);
  const evidence = new ProtectionEvidence(store, clock.nowMs());
  const analysis = liveAnalysis(settings, {
    onSettledTry: (settled) => evidence.addTry(settled),
    onSettledRequest: (settled) => evidence.addRequest(settled),
  });
  const history = new History({
    analysis,
    evidence,
    store,
    settings: settings.store,
    log,
    onLimit: () => metrics.add('limitHits', { limit: 'historySize' }),
  });
  const alerting = new Alerting({
    settings,
    receivers,
    store,
    externalUrl: () =>
      externalUrl ??
      urlOf(everywhere ? (settings.allowedHosts[0]?.replace(/:\d+$/, '') ?? hostname()) : host),
    log,
    onDelivery: (receiver, result) => metrics.add('deliveries', { receiver, result }),
  });
  const watch = new Watch(analysis, alerting, clock, log);
  const control = startControl({ settings, log, access, store, analysis, watch, alerting });
  const intake = new Intake({
    limits,
    access,
    log,
    onSpans: (spans) => watch.ingest(spans),
    onAnswer: (transport, result) => metrics.add('requests', { transport, result }),
    onLimit: (limit, hits) => metrics.add('limitHits', { limit }, hits),
    onShed: () => watch.noteLoss('shedding'),
  });
  const parts = { settings, log, access, store, intake, analysis, watch, alerting, history, control };
  const api = createApi(parts);
  const grpc = new GrpcReceiver(intake, certificate);
  const opamp = new OpampServer(control.fleet, access, clock, pathPrefixOf(externalUrl));
  const app = createHttpServer(parts, { api, metrics, opamp, certificate, isDraining: () => !!closing });
  for (const { server } of [app, grpc]) server.on('connection', intake.onConnection);

  async function drain(lingerMs: number): Promise<void> {
    await Promise.race([intake.drain(), sleep(DRAIN_MS, undefined, { ref: false })]);
    watch.stop();
    opamp.close();
    // Settles the last spans now, so that they reach the store, and are in the counters for one more scrape.
    analysis.finish();
    history.close(clock.nowMs());
    await Promise.all([sleep(lingerMs), alerting.close()]);
    grpc.close();
    app.server.close();
    app.server.closeAllConnections();
    store.close();
  }

  try {
    history.start();
    await app.ready();
    port = await listen(app.server, host, port, '--port');
    const grpcPort = await listenForGrpc(grpc, host, options.grpcPort ?? 'off', log);
    if (!access.loopback && !certificate && access.hasTokens)
      log.warn(
        {},
        'tokens cross the network in the clear: pass --tls-cert and --tls-key, or end TLS in front',
      );
    const close = () => (closing ??= drain(settings.lingerMs));
    return { url: urlOf(everywhere ? '127.0.0.1' : host), port, grpcPort, api, close };
  } catch (error) {
    await drain(0);
    throw error;
  }
}

async function listenForGrpc(
  { server }: GrpcReceiver,
  host: string,
  wanted: NonNullable<CollectorOptions['grpcPort']>,
  log: Log,
): Promise<number | null> {
  if (wanted === 'off') return null;
  if (typeof wanted === 'number') return listen(server, host, wanted, '--grpc-port');
  return listen(server, host, wanted.preferred, '--grpc-port').catch((error: Error) => {
    log.warn({ reason: error.message }, 'OTLP/gRPC is off');
    return null;
  });
}
