// Stands in for Datadog's agent or Sentry's server, and keeps what it is sent as text.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

export async function startVendor() {
  const uploads = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => Buffer.alloc(0));
    const isZipped = request.headers['content-encoding'] === 'gzip' && body.length > 0;
    uploads.push({ path: request.url, text: String(isZipped ? gunzipSync(body) : body) });
    response.setHeader('content-type', 'application/json').end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${server.address().port}`,
    uploads,
    close: () => server.close().closeAllConnections(),
  };
}

/** The arguments of a recipe's `node` command, for one copy of an application. */
export function argumentsOf(command, mode) {
  const line = mode === 'bare' ? command.replace('--import stormgauge-agent/register ', '') : command;
  return line.trim().split(' ').slice(1);
}
