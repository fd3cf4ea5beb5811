// What an application gives the plugin, and each of its routes.
import type { FastifyRequest } from 'fastify';
import type { Priority } from '../../policy/inbound/defences.js';
import type { BucketSettings } from '../../policy/inbound/retry-buckets.js';
import type { RedisClient } from '../defences/redis-buckets.js';

export interface PluginOptions {
  /**
   * Under `observe`, refusals are only counted and duplicates run. Default: `protect`. It is separate from the agent's
   * mode, so that loading the agent in `observe` does not switch off a server's idempotency keys.
   */
  mode?: 'observe' | 'protect';
  /** `adaptive`, or a fixed number of requests in flight. */
  shedding?: 'off' | 'adaptive' | number;
  /**
   * What identifies a client, such as its API key. Where it gives nothing, limits go by `request.ip`, which
   * follows Fastify's `trustProxy`. It is asked when a request arrives, and again for an idempotency key,
   * after your own hooks have run.
   */
  client?: (request: FastifyRequest) => string | string[] | undefined;
  /** Requests that one client may have in flight. */
  clientConcurrency?: number;
  /** A bucket of retry tokens for each client. `true` is 100 tokens, refilled at 10 a second. */
  clientRetries?: boolean | Partial<BucketSettings>;
  idempotency?: {
    /** How long a finished answer is kept. Default: 24 hours. */
    expiryMs?: number;
    /** How long a key stays claimed after its process has died. Default: 30 seconds. */
    leaseMs?: number;
    /** How long a handler that never answers keeps its key. Default: 5 minutes. */
    longestRunMs?: number;
  };
  /** An ioredis client, to share idempotency keys and retry buckets between instances. */
  redis?: RedisClient;
  /** Begins each Redis key. Default: `stormgauge:NAME:`, with the service's name, or else its package's. */
  redisPrefix?: string;
}

/** Given as `config: { stormgauge: … }` on a route. */
export interface RouteOptions {
  priority?: Priority;
  /** Whether an `Idempotency-Key` header must be sent, or is honoured when it is. */
  idempotency?: 'required' | 'optional';
}

declare module 'fastify' {
  interface FastifyContextConfig {
    stormgauge?: RouteOptions;
  }
  interface FastifyRequest {
    /** Fires when the caller hangs up before the answer is complete. */
    readonly callerSignal: AbortSignal;
  }
}

const isPositive = (value: unknown) => typeof value === 'number' && value > 0;
const isSetOf = (keys: string[]) => (value: unknown) =>
  typeof value === 'object' &&
  Object.entries(value ?? {}).every(([key, each]) => keys.includes(key) && isPositive(each));
const isOneOf =
  (...words: unknown[]) =>
  (value: unknown) =>
    words.includes(value);

type Checks<T> = Record<keyof T, [holds: (value: unknown) => boolean, expected: string]>;

export const PLUGIN_CHECKS: Checks<PluginOptions> = {
  mode: [isOneOf('observe', 'protect'), '"observe" or "protect"'],
  shedding: [
    (value) => isOneOf('off', 'adaptive')(value) || isPositive(value),
    '"adaptive", "off" or a number above 0',
  ],
  client: [(value) => typeof value === 'function', 'a function of the request'],
  clientConcurrency: [isPositive, 'a number above 0'],
  clientRetries: [
    (value) => typeof value === 'boolean' || isSetOf(['tokens', 'refillPerSecond'])(value),
    'true, or tokens and refillPerSecond above 0',
  ],
  idempotency: [
    isSetOf(['expiryMs', 'leaseMs', 'longestRunMs']),
    'expiryMs, leaseMs and longestRunMs above 0',
  ],
  redis: [(value) => typeof (value as RedisClient | null)?.eval === 'function', 'an ioredis client'],
  redisPrefix: [(value) => typeof value === 'string', 'a string'],
};

export const ROUTE_CHECKS: Checks<RouteOptions> = {
  priority: [isOneOf('exempt', 'normal', 'low'), '"exempt", "normal" or "low"'],
  idempotency: [isOneOf('required', 'optional'), '"required" or "optional"'],
};

/** A misspelt option would silently leave a defence off, so it throws. */
export function checkOptions<T extends object>(options: T, checks: Checks<T>, where: string): void {
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, key))
      throw new TypeError(
        `stormgauge: ${where} has no option "${key}". Use: ${Object.keys(checks).join(', ')}.`,
      );
    const [holds, expected] = checks[key as keyof T];
    if (value !== undefined && !holds(value))
      throw new TypeError(`stormgauge: the option "${key}" of ${where} must be ${expected}.`);
  }
}
