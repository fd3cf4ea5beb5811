// Next.js bundles both of these drivers unless it is told not to.
import Redis from 'ioredis';
import retry from 'p-retry';
import postgres from 'postgres';

let clients;

export async function findProduct(id) {
  // With its default backoff, postgres.js would notice a recovery at a random time, up to 20 s late.
  clients ??= {
    sql: postgres(process.env.DATABASE_URL, { backoff: 0.02 }),
    redis: new Redis(process.env.REDIS_URL),
  };
  const { sql, redis } = clients;
  const currency = (await redis.get('currency')) ?? 'EUR';
  const [product] = await retry(() => sql`select ${id}::int as id, 'lamp' as name`, {
    retries: 3,
    minTimeout: 50,
  });
  return { ...product, currency };
}
