// How connects and SQL statements are described to the core, whichever driver sends them.
import { systemClock } from '../../../policy/clock.js';
import { currentFrame } from '../../frame.js';
import { dependencyOf } from '../dependencies.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import { mayBeRepeat } from '../recognise.js';
import type { OutboundRequest } from '../request.js';
import { digestOf } from '../variant.js';
import type { Statement } from './statement.js';

export interface Database {
  readonly host: string;
  readonly port: number;
  readonly database?: string | undefined;
}

const LONGEST_SHAPE = 1000;

/** A statement as the application gave it. */
export interface Sent {
  readonly statement: Statement;
  readonly text: unknown;
  readonly values: unknown;
  /** The driver's own timeout for it. */
  readonly timeoutMs?: number | undefined;
}

export function describeStatement(at: Database, sent: Sent, mustProceed: boolean): OutboundRequest {
  const { kind, shape } = sent.statement;
  const route = shape.slice(0, LONGEST_SHAPE);
  return {
    host: at.host,
    port: at.port,
    path: '',
    route,
    identity: kind === 'session' ? undefined : `${at.host}:${at.port}/${at.database} ${route}`,
    variant: () => digestOf([sent.text, sent.values]),
    traits: () => ({ ...Object(sent.values) }),
    timeoutMs: sent.timeoutMs || undefined,
    write: kind !== 'read',
    exempt: mustProceed || kind === 'session',
    isEvidence: kind !== 'session',
  };
}

export function describeConnect({ host, port, database }: Database, timeoutMs?: number): OutboundRequest {
  // Nothing shows yet what the connection is for, so it may be a write.
  const identity = `${host}:${port}/${database} connect`;
  return {
    host,
    port,
    path: '',
    route: '',
    identity,
    variant: () => '',
    write: true,
    timeoutMs: timeoutMs || undefined,
  };
}

/** Taking an idle connection from a pool does not reach for the network, so it is a call only where it may be stopped. */
export function beginCheckout(request: OutboundRequest, hasIdleConnection: boolean): Operation | undefined {
  const frame = currentFrame();
  if (hasIdleConnection && !mayBeRepeat(request.identity, frame)) {
    const { guard } = dependencyOf(request);
    if (guard.breakerState(systemClock.nowMs(), request.route) !== 'open') return undefined;
  }
  return beginOperation(request, frame);
}

/** A pool of one connection runs its callers in order, and a hold would change that. */
export function inPoolOf(size: number | undefined, request: OutboundRequest): OutboundRequest {
  return size === 1 ? { ...request, unholdable: true } : request;
}

/** With no statement, names a connect. */
export function namingOf(system: string, { database }: Database, statement?: Statement): Naming {
  return () => {
    const operation = statement?.operation ?? 'connect';
    return {
      name: `${operation} ${database ?? system}`,
      attributes: {
        'db.system.name': system,
        'db.namespace': database,
        'db.operation.name': operation,
        'db.query.text': statement?.shape.slice(0, LONGEST_SHAPE),
      },
    };
  };
}
