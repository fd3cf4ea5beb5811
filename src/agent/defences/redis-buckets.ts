// Retry buckets that instances share. Redis's own clock times the refill, so instances need not agree on the time.
import type { SharedSpend } from '../../policy/inbound/retry-buckets.js';
import type { RedisPrefix } from './redis-prefix.js';

/** The part of an ioredis client that we use. */
export interface RedisClient {
  eval(script: string, keyCount: number, ...args: (string | number)[]): Promise<unknown>;
}

const SPEND = `
local size, rate = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1000000
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
if not bucket[1] and ARGV[3] then bucket = { ARGV[3], ARGV[4] } end
local tokens = math.min(size, (bucket[1] or size) + (now - (bucket[2] or now)) * rate)
tokens = math.max(-size, tokens - 1)
redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', now)
redis.call('EXPIRE', KEYS[1], math.ceil((size - tokens) / rate))
return tostring(tokens)`;

const READ = `return redis.call('HMGET', KEYS[1], 'tokens', 'at')`;

/** Each script touches one key, as Redis Cluster demands. */
export function spendInRedis(redis: RedisClient, { current, former }: RedisPrefix): SharedSpend {
  return async (client, { tokens, refillPerSecond }) => {
    const before = former
      ? ((await redis.eval(READ, 1, `${former}retries:${client}`)) as (string | null)[])
      : [];
    const start = before.filter((field) => field !== null);
    return Number(
      await redis.eval(SPEND, 1, `${current}retries:${client}`, tokens, refillPerSecond, ...start),
    );
  };
}
