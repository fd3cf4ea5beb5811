// The other end of each client. Every server records what it is sent, and fails while `failing` is set.
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { Metadata, Server, ServerCredentials, status } from '@grpc/grpc-js';
import { listenOnNewPort } from '../../../support/mock-dependency.js';
import { STOCK } from './stock-service.cjs';

const newState = () => ({ failing: false, failed: 0, received: [] });

async function listen(server, state) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  const port = await listenOnNewPort(server);
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return Object.assign(state, { port, close });
}

/** Its JSON suits the AWS SDK and the openai client too. It never answers a path with `hang` in it. */
export function httpServer() {
  const state = newState();
  const server = createHttpServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    const { method, url, rawHeaders } = request;
    const headers = rawHeaders.flatMap((name, at) => (at % 2 ? [] : [[name, rawHeaders[at + 1]]]));
    state.received.push({ method, url, headers, body });
    if (url.includes('hang')) return;
    if (state.failing) state.failed++;
    const code = state.failing ? 503 : `${url}${body}`.includes('missing') ? 404 : 200;
    response.writeHead(code, { 'content-type': 'application/json', 'retry-after-ms': '1' });
    response.end(JSON.stringify(code === 200 ? { Item: { got: { S: body } } } : { message: `No: ${code}` }));
  });
  // Closing an idle connection just as a client reuses it would cost that client an attempt.
  server.keepAliveTimeout = 0;
  return listen(server, state);
}

export async function grpcServer() {
  const state = newState();
  const receive = (call, body) => {
    const headers = Object.entries(call.metadata.getMap());
    state.received.push({ url: call.getPath(), headers, body, deadline: call.getDeadline() });
    if (state.failing) {
      state.failed++;
      const pushback = state.pushback ? { 'grpc-retry-pushback-ms': state.pushback } : {};
      const { code = status.UNAVAILABLE, details = 'Down', trailers = pushback } = state.failure ?? {};
      return { code, details, metadata: Metadata.fromHttp2Headers(trailers) };
    }
    return body?.id === 'missing' ? { code: status.NOT_FOUND, details: 'No such item' } : null;
  };
  const reply = (call, error, message) => {
    if (error) return call.emit('error', error);
    call.write(message);
    call.write(message);
    call.end();
  };
  const server = new Server();
  server.addService(STOCK, {
    get(call, answer) {
      const error = receive(call, call.request);
      if (call.request.id !== 'hang') answer(error, call.request);
    },
    list: (call) => reply(call, receive(call, call.request), call.request),
    add: (call, answer) => call.once('data', (item) => answer(receive(call, item), item)),
    chat: (call) => call.once('data', (item) => reply(call, receive(call, item), item)),
  });
  const port = await promisify(server.bindAsync).call(
    server,
    '127.0.0.1:0',
    ServerCredentials.createInsecure(),
  );
  return Object.assign(state, { port, close: () => server.forceShutdown() });
}

/** Stands in front of a real database. While failing, `fail(socket)` answers in its place. */
function tap(database, fail) {
  const state = newState();
  const server = createTcpServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: database.port, host: database.host, noDelay: true });
    upstream.on('error', () => client.destroy()).pipe(client);
    client.on('error', () => {}).on('close', () => upstream.destroy());
    client.on('data', (bytes) => {
      state.received.push(bytes.toString('latin1'));
      if (!state.failing) return upstream.write(bytes);
      state.failed++;
      fail(client);
    });
  });
  return listen(server, state);
}

export const postgresTap = (database) => tap(database, (socket) => socket.destroy());
export const redisTap = (database) =>
  tap(database, (socket) => socket.write('-LOADING Redis is loading the dataset in memory\r\n'));
