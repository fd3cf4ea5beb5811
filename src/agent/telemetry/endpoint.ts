// Serves /metrics and /status on a port that never keeps the process alive.
import { EventEmitter } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { reportFault } from '../faults.js';
import { messageOf, say, warnOnce } from '../warn.js';
import { onNextActivity } from './activity.js';
import { peersHaveReported } from './peers.js';
import { addMetricsTo } from './prometheus.js';
import { agentStatus } from './status.js';

const DEFAULT_PORT = 9465;
const RETRY_EVERY_MS = 5000;

let registry: Registry | undefined;

async function answer({ url = '' }: IncomingMessage, response: ServerResponse): Promise<void> {
  const [path] = url.split('?', 1);
  if (path !== '/metrics' && path !== '/status') {
    response.writeHead(404).end('This is the stormgauge agent. It serves /metrics and /status.\n');
    return;
  }
  await peersHaveReported();
  if (path === '/status') {
    response.setHeader('content-type', 'application/json').end(JSON.stringify(agentStatus()));
    return;
  }
  if (!registry) {
    registry = new (require('prom-client') as typeof import('prom-client')).Registry();
    addMetricsTo(registry);
  }
  response.setHeader('content-type', registry.contentType).end(await registry.metrics());
}

function portFromEnvironment(): number | undefined {
  const written = process.env.STORMGAUGE_METRICS_PORT?.trim().toLowerCase() || String(DEFAULT_PORT);
  if (/^\d+$/.test(written) && Number(written) <= 65_535) return Number(written);
  if (written !== 'off')
    say(`STORMGAUGE_METRICS_PORT is "${written}"; use a port number or off. Metrics are not served.`);
  return undefined;
}

export function serveMetrics(): void {
  const port = portFromEnvironment();
  if (port === undefined) return;
  const host = process.env.STORMGAUGE_METRICS_HOST?.trim() || '127.0.0.1';
  const server = createServer((request, response) =>
    answer(request, response).catch((error) => {
      reportFault('metrics', error);
      response.destroy();
    }),
  );
  // Scrapes are not the application's traffic, so they pass by every hook on servers, ours or another's.
  server.emit = EventEmitter.prototype.emit;
  server.on('connection', (socket) => socket.unref());
  server.on('listening', () => {
    const name = host.includes(':') ? `[${host}]` : host;
    if (port === 0) say(`metrics at http://${name}:${(server.address() as AddressInfo).port}/metrics`);
  });

  // A child process that inherits the flag finds the port taken, and should stay quiet if it makes no calls.
  let failure: unknown;
  let isActive = false;
  const warnIfItMatters = () => {
    if (!failure || !isActive || server.listening) return;
    warnOnce(
      'metrics-port',
      `cannot serve metrics on ${host}:${port}: ${messageOf(failure)}. The application is not affected. ` +
        'Set STORMGAUGE_METRICS_PORT to a free port, or to off.',
    );
  };
  onNextActivity(() => {
    isActive = true;
    warnIfItMatters();
  });
  const listen = () => server.listen({ port, host, exclusive: true }).unref();
  server.on('error', (error) => {
    failure = error;
    warnIfItMatters();
    // In a rolling restart, the process that holds the port is about to go.
    if (!server.listening) setTimeout(listen, RETRY_EVERY_MS).unref();
  });
  listen();
}
