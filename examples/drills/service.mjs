// A service to try drills on: node service.mjs PORT [NEXT_URL]
// With NEXT_URL it passes each request on, inside an ordinary retry loop. Without, it answers at once.
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const [port, nextUrl] = process.argv.slice(2);

async function callNext(path) {
  for (const waitMs of [0, 100, 200, 400]) {
    await sleep(waitMs);
    try {
      const response = await fetch(nextUrl + path, { signal: AbortSignal.timeout(1000) });
      await response.text();
      if (response.ok) return 200;
    } catch {
      // Any error is retried.
    }
  }
  return 503;
}

const server = createServer(async (request, response) => {
  response.writeHead(nextUrl ? await callNext(request.url) : 200).end();
}).listen(Number(port), '127.0.0.1', () => console.log(`Listening on port ${server.address().port}`));
