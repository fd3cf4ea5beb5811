// How connects and SQL statements are described to the core, whichever driver sends them.
import { systemClock } from '../../../policy/clock.js';
import { currentFrame } from '../../frame.js';
import { dependencyOf } from '../dependencies.js';
import { beginOperation, type Operation, type OperationRequest } from '../operation.js';
import { mayBeRepeat } from '../recognise.js';
import { digestOf } from '../variant.js';
import type { Statement } from './statement.js';

export interface Database {
  readonly host: string;
  readonly port: number;
  readonly database?: string | undefined;
}

/** A statement as the application gave it. */
interface Sent {
  readonly statement: Statement;
  readonly text: unknown;
  readonly values: unknown;
  /** The driver's own timeout for it. */
  readonly timeoutMs?: number | undefined;
  /** Names the driver, where a database has several: see `traits` in `OutboundRequest`. */
  readonly client?: string;
}

interface Placement {
  /** It is, or may be, inside a transaction. */
  readonly mustProceed: boolean;
  /** It goes to a pool of several connections. On one connection, later statements would overtake a held read. */
  readonly mayWait?: boolean;
}

export function describeStatement(at: Database, sent: Sent, placement: Placement): OperationRequest {
  const { kind, dialect, operation, publicText } = sent.statement;
  const route = publicText ?? operation;
  return {
    host: at.host,
    port: at.port,
    path: '',
    route,
    identity: kind === 'session' ? undefined : `${at.host}:${at.port}/${at.database} ${route}`,
    variant: () => digestOf([sent.text, sent.values]),
    traits: () => ({
      ...Object(sent.values),
      $text: sent.text,
      $database: at.database,
      $client: sent.client,
    }),
    bytes: () => sizeOf([sent.text, ...Object.values(Object(sent.values))]),
    timeoutMs: sent.timeoutMs || undefined,
    write: kind !== 'read',
    ordered: !placement.mayWait,
    exempt: placement.mustProceed || kind === 'session',
    isEvidence: kind !== 'session',
    span: () => spanOf(dialect, at, operation, publicText),
  };
}

/** Roughly: only strings, buffers and lists are large. */
function sizeOf(values: readonly unknown[]): number {
  return values.flat().reduce<number>((sum, value) => sum + (Number(Object(value).length) || 8), 0);
}

/** `system` is the value of `db.system.name`. */
export function describeConnect(system: string, at: Database): OperationRequest {
  const { host, port, database } = at;
  const identity = `${host}:${port}/${database} connect`;
  const span = () => spanOf(system, at, 'connect');
  // Nothing shows yet what the connection is for, so it may be for a write.
  return { host, port, path: '', route: '', identity, variant: () => '', write: true, span };
}

/** For a connect that the agent can see but not stop. */
export function beginSeenConnect(system: string, at: Database): Operation | undefined {
  const operation = beginOperation({ ...describeConnect(system, at), exempt: true, isEvidence: true });
  operation?.trace();
  return operation;
}

/**
 * Taking an idle connection from a pool says nothing about the server. It is a call only if it may be a retry, or if a
 * configured breaker is open and should stop a transaction before it begins.
 */
export function beginCheckout(
  system: string,
  at: Database,
  hasIdleConnection: boolean,
): Operation | undefined {
  const request = describeConnect(system, at);
  const frame = currentFrame();
  if (hasIdleConnection && !mayBeRepeat(request.identity, frame)) {
    const { guard } = dependencyOf(request);
    const hasBreaker = typeof guard.settings.breaker === 'object';
    if (!hasBreaker || guard.breakerState(systemClock.nowMs(), request.route) !== 'open') return undefined;
  }
  return beginOperation(request, frame);
}

function spanOf(system: string, { database }: Database, operation: string, text?: string) {
  return {
    name: `${operation} ${database ?? system}`,
    attributes: {
      'db.system.name': system,
      'db.namespace': database,
      'db.operation.name': operation,
      'db.query.text': text,
    },
  };
}
