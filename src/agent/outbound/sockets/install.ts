// Watches every connection but an HTTP request's, so that no client's reconnect loop is invisible. Where no adapter
// reads the client, each attempt to connect is also a traced call. Nothing here is ever held or denied.
import { Socket } from 'node:net';
import { isFailure } from '../../../policy/outcome.js';
import { disguise } from '../../before-call.js';
import { settings } from '../../config/settings.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { PACKAGES } from '../../manifest/index.js';
import { adapterReports } from '../../package-hook.js';
import { isExporting } from '../../telemetry/host.js';
import { beginOperation, type Operation } from '../operation.js';
import { countsFor, noteUnseen } from './counts.js';
import { whenSettled } from './ending.js';
import { openerOf } from './opener.js';

interface Target {
  readonly host: string;
  readonly port: number;
  readonly address: string;
}

export function installSockets(): void {
  const original = Socket.prototype.connect as (...args: unknown[]) => Socket;
  function connect(this: Socket, ...args: unknown[]) {
    const frame = currentFrame();
    const opener = contain('sockets', () =>
      frame.fetching?.ended === false || isExporting(frame) || settings().mode === 'off'
        ? undefined
        : openerOf(connect),
    );
    // Node throws for bad arguments, and otherwise reports nothing before its next tick.
    const result = original.apply(this, args);
    if (opener) contain('sockets', () => watch(this, targetOf(args), opener));
    return result;
  }
  Socket.prototype.connect = disguise(connect, original);
}

/** `connect` takes options, a path, or a port and a host. `net.connect` passes its arguments as one array. */
function targetOf(args: unknown[]): Target {
  const [first, second] = args.flat();
  const isPath = typeof first === 'string' && !(Number(first) >= 0);
  const options =
    typeof first === 'object' ? first : isPath ? { path: first } : { port: first, host: second };
  const given = options as { path?: string; host?: unknown; port?: unknown };
  if (given.path) return { host: given.path, port: 0, address: given.path };
  const host = (typeof given.host === 'string' && given.host.toLowerCase()) || 'localhost';
  const port = Number(given.port);
  return { host, port, address: `${host.includes(':') ? `[${host}]` : host}:${port}` };
}

function watch(socket: Socket, target: Target, opener: string): void {
  const coverage = coverageOf(opener);
  if (coverage === 'disabled') return;
  const operation = coverage === 'unseen' ? beginConnect(target) : undefined;
  if (operation) noteUnseen(target.address, opener);
  const counts = countsFor(target.address);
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

function beginConnect({ host, port, address }: Target): Operation | undefined {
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
