// A server that records what reaches it, and answers as a test tells it to.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { fromProtobuf } from './otlp-protobuf.js';

const usedPorts = new Set();

/**
 * Listens on a port that this test file has not had before. The system gives a closed server's port out again, and an
 * agent or a sink that tests share would then take the new server for the old one.
 */
export async function listenOnNewPort(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  if (usedPorts.has(port)) return listenOnNewPort(server.close());
  usedPorts.add(port);
  return port;
}

/** `answer(request, index)` gives a status, `[status, headers]`, `'hang'` or `'reset'`. A number alone is constant. */
export async function startDependency(answer = 200) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    await new Promise((resolve) => request.on('end', resolve));
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: Buffer.concat(chunks), isClosed: false };
    response.on('close', () => {
      seen.isClosed = true;
    });
    const index = requests.push(seen) - 1;
    const reply = typeof answer === 'function' ? await answer(seen, index, response) : answer;
    if (reply === 'reset') request.socket.destroy();
    else if (reply !== 'hang') response.writeHead(...[reply].flat()).end(`answer ${index}`);
  });
  const name = `127.0.0.1:${await listenOnNewPort(server)}`;
  return {
    name,
    url: `http://${name}`,
    requests,
    dropConnections: () => server.closeAllConnections(),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** Call it at the top of a test file. Gives a `startDependency` whose servers are closed after the file's last test. */
export function dependenciesClosedBy(afterAll) {
  const opened = [];
  afterAll(() => {
    for (const server of opened) server.close();
  });
  return async (answer) => {
    const server = await startDependency(answer);
    opened.push(server);
    return server;
  };
}

/** Takes OTLP as JSON or protobuf. `spans()` gives what has arrived, with attributes as a plain object. */
export async function startSpanSink() {
  const sink = await startDependency(200);
  const plain = (attributes = []) =>
    Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
  const spans = () =>
    sink.requests
      .filter(({ url }) => url === '/v1/traces')
      .flatMap(
        ({ body, headers }) =>
          (headers['content-type'].includes('json') ? JSON.parse(body) : fromProtobuf(body)).resourceSpans,
      )
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans.flatMap(({ scope, spans }) =>
          spans.map((span) => ({
            ...span,
            scope: scope.name,
            resource: plain(resource.attributes),
            attributes: plain(span.attributes),
          })),
        ),
      );
  return { ...sink, spans };
}

/** For `test.extend`: each test gets a server of its own, which is closed afterwards. */
export const asFixture =
  (start) =>
  async ({ task: _ }, use) => {
    const server = await start();
    await use(server);
    server.close();
  };
