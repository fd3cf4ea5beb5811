/** What a recorded case is, and what the cases share. */
import type { Instrumentation } from '@opentelemetry/instrumentation';
import type { Kit, Listening } from './mocks.mts';

export interface Case {
  description: string;
  caller: string;
  /** Absent when the callee is not traced. */
  callee?: string;
  instances?: number;
  /** Stock instrumentations of the caller, beside those of HTTP. By default, those of gRPC, pg and ioredis. */
  instrumentations?(): Instrumentation[];
  findings: string[];
  notFindings: string[];
  server(kit: Kit): Promise<Listening>;
  /** Gives the handler of one user's request. */
  client(kit: Kit): Promise<(user: number) => Promise<unknown>>;
}

export const NEVER = ['retry-multiplication', 'non-retryable-retry'];
export const SAFE = [...NEVER, 'non-idempotent-retry', 'timeout-inversion'];
export const GOOD_BACKOFF = ['no-backoff', 'fixed-backoff', 'no-jitter'];
export const itemsOf = (user: number) => Array.from({ length: 1 + (user % 3) }, (_, n) => user * 10 + n);

export async function getOk(url: string) {
  const response = await fetch(url);
  await response.text();
  if (!response.ok) throw new Error(`status ${response.status}`);
}
