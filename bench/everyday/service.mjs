// A service with an ordinary retry loop of its own. LOOP says how it calls DEPENDENCY.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const { attempts, baseMs, timeoutMs, items = 1, atOnce = 1 } = JSON.parse(process.env.LOOP);
let nextId = 0;

async function fetchItem(url) {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(url, { signal: AbortSignal.timeout(timeoutMs) }).catch(() => undefined);
    await response?.arrayBuffer().catch(() => {});
    if (response?.ok) return;
    if (attempt === attempts) throw new Error('gave up');
    const askedMs = 1000 * (response?.headers.get('retry-after') ?? 0);
    await sleep(askedMs + baseMs * 2 ** (attempt - 1) * (0.75 + Math.random() / 2));
  }
}

const server = createServer(async (_request, response) => {
  let left = items;
  const work = async () => {
    while (left-- > 0) await fetchItem(`${process.env.DEPENDENCY}/items/${nextId++}`);
  };
  const results = await Promise.allSettled(Array.from({ length: atOnce }, work));
  response.writeHead(results.every(({ status }) => status === 'fulfilled') ? 200 : 502).end();
}).listen(0, '127.0.0.1', () => console.log(server.address().port));
process.stdin.on('end', () => process.exit()).resume();
