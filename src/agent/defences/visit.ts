// What the agent's gate and the Fastify plugin both read from a request, and need from Node, to run the defences.
import { createHash } from 'node:crypto';
import type { HeaderReader } from '../../policy/classification.js';
import type { DefenceRuntime } from '../../policy/inbound/defences.js';
import { isInsideRetry } from '../inbound/signals.js';
import { SDK_MARKERS } from '../sdk-markers.js';

export const NODE_RUNTIME: DefenceRuntime = { random: Math.random, afterTurn: (act) => setImmediate(act) };

const connections = new WeakSet<object>();

export function isNewConnection(connection: object | undefined): boolean {
  if (!connection || connections.has(connection)) return false;
  connections.add(connection);
  return true;
}

/** A client's name or key may be a secret, of any length. Only its digest is kept, in memory or in Redis. */
export function sha256Of(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

const lastClients = new WeakMap<object, { name: string; digest: string }>();

/**
 * The digest of a client's name. It is cached for each connection, whose requests nearly always share one name, since
 * hashing is costly under overload.
 */
export function clientOf(name: string, connection: object | undefined): string {
  const last = connection && lastClients.get(connection);
  if (last?.name === name) return last.digest;
  const digest = sha256Of(name);
  if (connection) lastClients.set(connection, { name, digest });
  return digest;
}

export function isMarkedRetry(header: HeaderReader): boolean {
  return (
    isInsideRetry(header) ||
    SDK_MARKERS.some(({ header: name, attemptOf }) => attemptOf(header(name) ?? '') > 1)
  );
}
