/** Every decision about an inbound request, in one order: deadline, the client's limits, the server's room. */
import { LRUCache } from 'lru-cache';
import type { Random } from '../clock.js';
import { isFailure, type Outcome } from '../outcome.js';
import { routeOf } from '../route.js';
import { type Refusal, refuse } from './refusal.js';
import { type BucketSettings, RetryBuckets, type SharedSpend } from './retry-buckets.js';
import { Shedder } from './shedder.js';

export interface DefenceSettings {
  /** `adaptive`, or a fixed number of requests in flight. */
  shedding?: 'off' | 'adaptive' | number | undefined;
  clientConcurrency?: number | undefined;
  clientRetries?: BucketSettings | undefined;
}

export const DEFAULT_BUCKET: BucketSettings = { tokens: 100, refillPerSecond: 10 };

/** `exempt` requests are never refused, and hold no slot. */
export type Priority = 'exempt' | 'normal' | 'low';

export interface InboundFacts {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  /** A digest of what identifies the client. */
  readonly client: string;
  readonly priority: Priority;
  /** The request says that it is a retry. */
  readonly isMarkedRetry: boolean;
  readonly isNewConnection: boolean;
  /** Infinite when it has no deadline. */
  readonly remainingMs: number;
}

export interface Admission {
  /** `cancelled` means that the caller left. Call it once. */
  release(outcome: Outcome, nowMs: number): void;
}

export interface DefenceRuntime {
  random: Random;
  afterTurn(act: () => void): void;
  spendShared?: SharedSpend | undefined;
}

const HEALTH_CHECK =
  /^\/(?:(?:api|actuator|internal|-)\/|_)?(?:health(?:z|y|-?check)?|ready|readyz|readiness|live|livez|liveness|ping|metrics)(?:[/?]|$)|^\/grpc\.health\./;
const RETRY_SHARE = 0.75;
const LOW_PRIORITY_SHARE = 0.5;
const REMEMBER_FAILURE_MS = 10_000;
const MOST_FAILURES = 10_000;
const LONGEST_REMEMBERED_PATH = 200;

export class Defences {
  private readonly shedder: Shedder | undefined;
  private readonly buckets: RetryBuckets | undefined;
  private readonly inFlightByClient = new Map<string, number>();
  /** Recent failures by client, method and path. Most clients do not mark retries, so a repeat of one counts as a retry. */
  private readonly failures = new LRUCache<string, { count: number; atMs: number }>({ max: MOST_FAILURES });

  constructor(
    private readonly settings: DefenceSettings,
    private readonly runtime: DefenceRuntime,
  ) {
    const { shedding = 'off', clientRetries } = settings;
    this.shedder = shedding === 'off' ? undefined : new Shedder(shedding, runtime.afterTurn);
    this.buckets = clientRetries && new RetryBuckets(clientRetries, runtime.spendShared);
  }

  /** Infinite while nothing limits the server. */
  limit(nowMs: number): number {
    return this.shedder?.limit(nowMs) ?? Number.POSITIVE_INFINITY;
  }

  admit(request: InboundFacts, nowMs: number): Refusal | Admission | undefined {
    if (request.priority === 'exempt' || HEALTH_CHECK.test(request.path)) return undefined;
    const verdict = this.decide(request, this.takeFailure(request, nowMs) || request.isMarkedRetry, nowMs);
    if ('reason' in verdict) this.addFailure(request, nowMs);
    return verdict;
  }

  private decide(request: InboundFacts, isRetry: boolean, nowMs: number): Refusal | Admission {
    const { shedder, inFlightByClient } = this;
    const { random } = this.runtime;
    const { client } = request;
    if (shedder && request.remainingMs <= shedder.waitedMs(nowMs)) return refuse('deadline-passed', random);
    const inFlight = inFlightByClient.get(client) ?? 0;
    if (inFlight >= (this.settings.clientConcurrency ?? Number.POSITIVE_INFINITY))
      return refuse('client-concurrency', random);
    const waitMs = isRetry ? this.buckets?.spend(client, nowMs) : 0;
    if (waitMs) return refuse('client-retries', random, waitMs);
    const share = (isRetry ? RETRY_SHARE : 1) * (request.priority === 'low' ? LOW_PRIORITY_SHARE : 1);
    const slot = shedder?.admit(routeOf(request.method, request.path), share, request.isNewConnection, nowMs);
    if (shedder && !slot) return refuse('overloaded', random);

    inFlightByClient.set(client, inFlight + 1);
    return {
      release: (outcome, endMs) => {
        const left = (inFlightByClient.get(client) ?? 1) - 1;
        if (left > 0) inFlightByClient.set(client, left);
        else inFlightByClient.delete(client);
        const gaveUp = outcome.kind === 'cancelled';
        if (slot)
          shedder?.release(
            slot,
            gaveUp ? 'gave-up' : outcome.kind === 'success' ? 'served' : 'failed',
            endMs,
          );
        if (gaveUp || isFailure(outcome)) this.addFailure(request, endMs);
      },
    };
  }

  private addFailure(request: InboundFacts, atMs: number): void {
    const key = keyOf(request);
    this.failures.set(key, { count: (this.failures.peek(key)?.count ?? 0) + 1, atMs });
  }

  /** Whether the request repeats one that failed lately. Each failure accounts for one repeat. */
  private takeFailure(request: InboundFacts, nowMs: number): boolean {
    if (this.failures.size === 0) return false;
    const key = keyOf(request);
    const failure = this.failures.peek(key);
    if (!failure) return false;
    const isRecent = nowMs - failure.atMs <= REMEMBER_FAILURE_MS;
    if (--failure.count === 0 || !isRecent) this.failures.delete(key);
    return isRecent;
  }
}

function keyOf({ client, method, path }: InboundFacts): string {
  return `${client} ${method} ${path.slice(0, LONGEST_REMEMBERED_PATH)}`;
}
