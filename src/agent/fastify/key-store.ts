// Where idempotency keys live: in this process, or in Redis. A key holds one text, which changes only by compare-and-set.
import { LRUCache } from 'lru-cache';
import type { RedisClient } from '../defences/redis-buckets.js';
import type { RedisPrefix } from '../defences/redis-prefix.js';

export interface KeyStore {
  /**
   * Writes `next` if the key is free or holds `expected`, and gives null. Otherwise gives what it holds.
   * A lifetime of 0 frees the key.
   */
  swap(key: string, expected: string, next: string, lifetimeMs: number): Promise<string | null>;
  /** What an earlier release stored for the key, under `RedisPrefix.former`. */
  readonly formerly?: ((key: string) => Promise<string | null>) | undefined;
}

const MOST_BYTES = 64 * 1024 * 1024;
const ENTRY_BYTES = 200;

/** When it is full, the answers that were least recently used go before their time. */
export function memoryStore(): KeyStore {
  const entries = new LRUCache<string, string>({
    maxSize: MOST_BYTES,
    ttl: 1,
    sizeCalculation: (text) => text.length + ENTRY_BYTES,
  });
  return {
    async swap(key, expected, next, lifetimeMs) {
      const stored = entries.get(key);
      if (stored !== undefined && stored !== expected) return stored;
      if (lifetimeMs > 0) entries.set(key, next, { ttl: Math.ceil(lifetimeMs) });
      else entries.delete(key);
      return null;
    },
  };
}

const SWAP = `
local stored = redis.call('GET', KEYS[1])
if stored and stored ~= ARGV[1] then return stored end
if ARGV[3] == '0' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
return false`;

/** ioredis queues commands while it reconnects, and a request must not wait for that. */
const REDIS_TIMEOUT_MS = 2000;

const READ = `return redis.call('GET', KEYS[1])`;

export function redisStore(redis: RedisClient, { current, former }: RedisPrefix): KeyStore {
  const run = (script: string, key: string, ...args: (string | number)[]) =>
    new Promise<string | null>((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new Error(`Redis did not answer within ${REDIS_TIMEOUT_MS} ms`)),
        REDIS_TIMEOUT_MS,
      );
      redis
        .eval(script, 1, key, ...args)
        .then((stored) => resolve(stored as string | null), reject)
        .finally(() => clearTimeout(timer));
    });
  return {
    swap: (key, expected, next, lifetimeMs) =>
      run(SWAP, `${current}idempotency:${key}`, expected, next, Math.ceil(lifetimeMs)),
    formerly: former ? (key) => run(READ, `${former}idempotency:${key}`) : undefined,
  };
}
