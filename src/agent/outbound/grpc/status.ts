// gRPC's statuses, metadata and method names, in the core's terms.
import type { Attributes } from '@opentelemetry/api';
import { GRPC_STATUSES } from '../../../conventions/outcomes.js';
import type { Outcome } from '../../../policy/outcome.js';

export const PUSHBACK = 'grpc-retry-pushback-ms';
export const CODE = { cancelled: 1, deadlineExceeded: 4, resourceExhausted: 8, unavailable: 14 } as const;

export interface Metadata {
  get(key: string): (string | Buffer)[];
  set(key: string, value: string | Buffer): void;
  getMap(): Record<string, string | Buffer>;
  clone(): Metadata;
  getOptions(): object;
  setOptions(options: object): void;
}

export interface GrpcStatus {
  readonly code: number;
  readonly details: string;
  readonly metadata?: Metadata | null;
}

/** grpc-js reports these as UNAVAILABLE, like a server's own answer. */
export const NOT_CONNECTED = /^No connection established|^Name resolution failed/;

export function nameOfCode(code: number): string {
  return GRPC_STATUSES[code]?.[0] ?? 'UNKNOWN';
}

export function outcomeOf({ code, details, metadata }: GrpcStatus): Outcome {
  const kind = GRPC_STATUSES[code]?.[1] ?? 'error';
  if (kind === 'success' || kind === 'rejected' || kind === 'cancelled') return { kind };
  if (kind === 'unavailable' && NOT_CONNECTED.test(details)) return { kind: 'unreachable' };
  const pushback = metadata?.get(PUSHBACK)[0]?.toString();
  if (pushback === undefined) return { kind };
  // A value that is negative or no number forbids retrying.
  return /^\d+$/.test(pushback) ? { kind, retryAfterMs: Number(pushback) } : { kind, final: true };
}

export function statusAttributes(code: number): Attributes {
  return { 'rpc.status_code': nameOfCode(code) };
}

/** Takes `/package.Service/Method`. */
export function spanOfMethod(path: string): { name: string; attributes: Attributes } {
  const name = path.slice(1);
  return { name, attributes: { 'rpc.system.name': 'grpc', 'rpc.method': name } };
}

/** The methods that their `.proto` declares free of side effects. A name such as `GetLock` proves nothing. */
const reads = new Set<string>();

export function noteReads(service: unknown): void {
  for (const method of Object.values(service ?? {}))
    if (method?.options?.idempotency_level === 'NO_SIDE_EFFECTS') reads.add(method.path);
}

export function isRead(path: string): boolean {
  return reads.has(path);
}
