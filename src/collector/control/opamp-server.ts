/** OpAMP's two transports on the collector's HTTP port: WebSocket, which our agent uses, and polling. */
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import type { FastifyInstance } from 'fastify';
import { type WebSocket, WebSocketServer } from 'ws';
import {
  AgentToServer,
  ERROR_TYPE,
  fromFrame,
  MAX_MESSAGE_BYTES,
  OPAMP_PATH,
  ServerToAgent,
  toFrame,
} from '../../conventions/control/opamp.js';
import { decode, encode } from '../../conventions/control/protobuf.js';
import type { Access, AccessRefusal } from '../access.js';
import type { CollectorClock } from '../clock.js';
import { withoutPrefix } from '../serve/path-prefix.js';
import { badRequest, type Fleet, MAX_AGENTS, RETRY_AFTER_SECONDS } from './fleet.js';
import type { AgentConnection } from './member.js';

const PROTOBUF = 'application/x-protobuf';
/** A socket is closed after four of OpAMP's default heartbeats without a message. */
const IDLE_MS = 120_000;

export class OpampServer {
  private readonly sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });

  constructor(
    private readonly fleet: Fleet,
    private readonly access: Access,
    private readonly clock: CollectorClock,
    private readonly pathPrefix: string,
  ) {}

  addRoutes(app: FastifyInstance): void {
    app.server.on('upgrade', (request, socket, head) => this.upgrade(request, socket, head));
    app.removeAllContentTypeParsers();
    app.addContentTypeParser(PROTOBUF, { parseAs: 'buffer' }, (_, body, done) => done(null, body));
    app.addHook('onRequest', async (request, reply) => {
      const refusal = this.refusal(request.raw);
      if (refusal) return reply.code(refusal.status).send({ error: refusal.error });
    });
    app.post<{ Body?: Buffer }>(OPAMP_PATH, { bodyLimit: MAX_MESSAGE_BYTES }, (request, reply) => {
      const { body = Buffer.alloc(0), headers } = request;
      const isPacked = headers['content-encoding']?.toLowerCase() === 'gzip';
      const answer = this.answer(undefined, () =>
        decode(AgentToServer, isPacked ? gunzipSync(body, { maxOutputLength: MAX_MESSAGE_BYTES }) : body),
      );
      // OpAMP throttles a client that polls by the HTTP status, and one on a WebSocket by the message.
      if (answer.errorResponse?.type === ERROR_TYPE.unavailable)
        reply.code(503).header('retry-after', RETRY_AFTER_SECONDS);
      return reply.type(PROTOBUF).send(encode(ServerToAgent, answer));
    });
  }

  close(): void {
    this.sockets.close();
    for (const socket of this.sockets.clients) socket.terminate();
  }

  private refusal({ headers }: IncomingMessage): AccessRefusal | null {
    // CORS does not cover WebSockets, so any web page could connect. Browsers always send `Origin`, and agents never.
    if (headers.origin !== undefined) return { status: 403, error: 'A browser may not connect as an agent.' };
    const error = this.access.hostProblem(headers.host);
    if (error) return { status: 403, error };
    if (this.access.grants('ingest', headers.authorization)) return null;
    return { status: 401, error: 'Send the ingest token as a bearer token.' };
  }

  private upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const path = withoutPrefix(request.url ?? '', this.pathPrefix).split('?')[0];
    const isFull = this.sockets.clients.size >= MAX_AGENTS;
    const status = path === OPAMP_PATH ? (this.refusal(request)?.status ?? (isFull ? 503 : undefined)) : 404;
    if (status === undefined) {
      this.sockets.handleUpgrade(request, socket, head, (opened) => this.serve(opened));
      // This must come after the handshake, in which `ws` clears the socket's timeout.
      request.socket.setTimeout(IDLE_MS, () => socket.destroy());
      return;
    }
    socket.on('error', () => {});
    const retryAfter = status === 503 ? `retry-after: ${RETRY_AFTER_SECONDS}\r\n` : '';
    socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${retryAfter}connection: close\r\n\r\n`, () =>
      socket.destroy(),
    );
  }

  private serve(socket: WebSocket): void {
    const connection: AgentConnection = {
      send(message) {
        if (socket.bufferedAmount > MAX_MESSAGE_BYTES) socket.terminate();
        else socket.send(toFrame(ServerToAgent, message));
      },
    };
    socket.on('message', (frame: Buffer) =>
      connection.send(this.answer(connection, () => fromFrame(AgentToServer, frame))),
    );
    socket.on('error', () => socket.terminate());
    socket.on('close', () => this.fleet.disconnect(connection, this.clock.nowMs()));
  }

  private answer(connection: AgentConnection | undefined, read: () => AgentToServer): ServerToAgent {
    let message: AgentToServer;
    try {
      message = read();
    } catch (error) {
      return badRequest((error as Error).message);
    }
    return this.fleet.receive(message, connection, this.clock.nowMs());
  }
}
