// Watches every connection but an HTTP request's, so that no client's reconnect loop is invisible. Where no adapter
// reads the client, each attempt to connect is also a traced call. Nothing here is ever held or denied.
import { Socket } from 'node:net';
import { isFailure } from '../../../policy/outcome.js';
import { settings } from '../../config/settings.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { PACKAGES } from '../../manifest/index.js';
import { adapterReports } from '../../package-hook.js';
import { isExporting } from '../../telemetry/host.js';
import { type Method, wrap } from '../../wrap.js';
import { beginOperation, type Operation } from '../operation.js';
import { countsFor, noteUnseen } from './counts.js';
import { whenSettled } from './ending.js';
import { openerOf } from './opener.js';

interface Peer {
  readonly host: string;
  readonly port: number;
  readonly address: string;
}

interface ConnectOptions {
  readonly path?: string;
  readonly host?: unknown;
  readonly port?: unknown;
  /** An `http.Agent` sets this. */
  readonly _agentKey?: string;
}

export function installSockets(): void {
  wrap(Socket.prototype as unknown as Record<string, Method<Socket>>, 'connect', watched);
}

function watched(original: Method<Socket>): Method<Socket> {
  return function connect(...args) {
    const options = optionsIn(args);
    const opener = contain('sockets', () => (isLeftOut(options) ? undefined : openerOf(connect)));
    // Node throws for bad arguments, and otherwise reports nothing before its next tick.
    const result = original.apply(this, args);
    if (opener) contain('sockets', () => follow(this, peerOf(options), opener));
    return result;
  };
}

/** Rules out HTTP's and the agent's own connections without reading the stack. An outage makes thousands. */
function isLeftOut({ _agentKey }: ConnectOptions): boolean {
  const frame = currentFrame();
  const isHttp = _agentKey !== undefined || frame.fetching?.ended === false;
  return isHttp || isExporting(frame) || settings().mode === 'off';
}

/** `connect` takes options, a path, or a port and a host. `net.connect` passes its arguments as one array. */
function optionsIn(args: unknown[]): ConnectOptions {
  const [first, host] = args.flat();
  if (typeof first === 'object') return first ?? {};
  return typeof first === 'string' && !(Number(first) >= 0) ? { path: first } : { port: first, host };
}

function peerOf(given: ConnectOptions): Peer {
  if (given.path) return { host: given.path, port: 0, address: given.path };
  const host = (typeof given.host === 'string' && given.host.toLowerCase()) || 'localhost';
  const port = Number(given.port);
  return { host, port, address: `${host.includes(':') ? `[${host}]` : host}:${port}` };
}

function follow(socket: Socket, peer: Peer, opener: string): void {
  const coverage = coverageOf(opener);
  if (coverage === 'disabled') return;
  const operation = coverage === 'unseen' ? beginConnect(peer) : undefined;
  if (operation) noteUnseen(peer.address, opener);
  const counts = countsFor(peer.address);
  whenSettled(socket, (ending) => {
    counts[isFailure(ending.outcome) ? 'failed' : 'connected']++;
    operation?.end(ending);
  });
}

function coverageOf(name: string): 'seen' | 'unseen' | 'disabled' {
  if (!PACKAGES.has(name)) return 'unseen';
  const states = adapterReports().flatMap((report) => (report.package === name ? report.state : []));
  if (states.includes('disabled')) return 'disabled';
  // An ES module has no report until the agent has found it.
  return states.length === 0 || states.includes('patched') ? 'seen' : 'unseen';
}

function beginConnect({ host, port, address }: Peer): Operation | undefined {
  const operation = beginOperation({
    host,
    port,
    path: '',
    route: '',
    identity: `${address} socket`,
    variant: () => '',
    write: false,
    exempt: true,
    span: () => ({ name: 'connect', attributes: { 'network.transport': port === 0 ? 'unix' : 'tcp' } }),
  });
  operation?.trace();
  return operation;
}
