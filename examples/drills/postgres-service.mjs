// A service that queries PostgreSQL through a pool, with retries: node postgres-service.mjs PORT DATABASE_URL
// It needs the pg package.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const [port, connectionString] = process.argv.slice(2);
const pool = new pg.Pool({ connectionString });
pool.on('error', (error) => console.error(`An idle connection broke: ${error.message}`));

async function query() {
  for (const waitMs of [0, 100, 200]) {
    await sleep(waitMs);
    try {
      await pool.query('SELECT now()');
      return 200;
    } catch {
      // Any error is retried.
    }
  }
  return 503;
}

const server = createServer(async (_request, response) => {
  response.writeHead(await query()).end();
}).listen(Number(port), '127.0.0.1', () => console.log(`Listening on port ${server.address().port}`));
