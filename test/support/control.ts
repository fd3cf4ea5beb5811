// An operator who gives orders over the API, and the two ends of OpAMP as stand-ins for each other.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { WebSocketServer } from 'ws';
import { CONFIG_FILE, OUTAGES } from '../../src/conventions/control/documents.js';
import {
  AgentToServer,
  configText,
  fromFrame,
  jsonConfig,
  ServerToAgent,
  toFrame,
} from '../../src/conventions/control/opamp.js';

export const CONTROL = { STORMGAUGE_CONTROL_TOKEN: 'for-orders' };

export function operatorOf({ url }, token = CONTROL.STORMGAUGE_CONTROL_TOKEN) {
  async function call(method, path, body = undefined) {
    const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) };
    const response = await fetch(`${url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    return response.json();
  }
  return {
    get: (path) => call('GET', path),
    give: (order) => call('POST', 'orders', { action: 'stop-retries', ...order }),
    undo: (id, signature = undefined) => call('DELETE', `orders/${id}`, signature),
    lift: (id) => call('DELETE', `silences/${id}`),
    order: async (id) => (await call('GET', 'orders')).orders.find((order) => order.id === id),
    connected: async () =>
      (await call('GET', 'agents')).agents.filter(({ status }) => status === 'connected'),
  };
}

/** The first message of an agent of this service. */
export function introduction(service, report = {}, attributes = {}) {
  const identifyingAttributes = Object.entries({ 'service.name': service, ...attributes }).map(
    ([key, stringValue]) => ({ key, value: { stringValue } }),
  );
  const whole = { mode: 'observe', dependencies: [], faults: [], orders: [], ...report };
  return {
    instanceUid: randomBytes(16),
    capabilities: 0x3007,
    agentDescription: { identifyingAttributes },
    effectiveConfig: { configMap: jsonConfig(CONFIG_FILE, whole) },
    customCapabilities: { capabilities: [OUTAGES.capability] },
  };
}

export const ordersIn = ({ remoteConfig }) => JSON.parse(configText(remoteConfig.config, CONFIG_FILE)).orders;

/** An OpAMP server that sends whatever a test tells it to. */
export async function startOpampServer() {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const [received, requests] = [[], []];
  server.on('connection', (socket, request) => {
    requests.push(request);
    socket.on('error', () => {});
    socket.on('message', (frame) => received.push(fromFrame(AgentToServer, frame)));
  });
  const send = (message) => {
    for (const socket of server.clients) socket.send(toFrame(ServerToAgent, message));
  };
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    clients: server.clients,
    received,
    requests,
    send,
    offer: (orders) =>
      send({ remoteConfig: { config: jsonConfig(CONFIG_FILE, { orders }), configHash: randomBytes(8) } }),
    status: () => received.findLast(({ remoteConfigStatus }) => remoteConfigStatus)?.remoteConfigStatus,
    report() {
      const latest = received.findLast(({ effectiveConfig }) => effectiveConfig);
      return latest && JSON.parse(configText(latest.effectiveConfig.configMap, CONFIG_FILE));
    },
    close() {
      for (const socket of server.clients) socket.terminate();
      server.close();
    },
  };
}
