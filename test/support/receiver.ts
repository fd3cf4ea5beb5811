// An HTTP server that stands in for whoever gets alerts, and keeps what it is sent.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Set `answer` to `(response, request) => …` to misbehave. `requests` holds all, `accepted` those answered 2xx. */
export async function startReceiver() {
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => '');
    if (!body) return response.destroy();
    const request = {
      method: incoming.method,
      path: incoming.url,
      headers: incoming.headers,
      body: JSON.parse(body),
      atMs: Date.now(),
    };
    receiver.requests.push(request);
    receiver.answer(response, request);
    if (response.writableEnded && response.statusCode < 300) receiver.accepted.push(request);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const receiver = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    accepted: [],
    answer: (response, _request) => response.end('ok'),
    async stop() {
      server.close();
      server.closeAllConnections();
    },
  };
  return receiver;
}
