/**
 * OTLP/gRPC, straight on `node:http2`. A unary call is one length-prefixed message and a status.
 * grpc-js buffers and inflates each message before a handler sees it, with no cap on their total,
 * so behind it the intake could neither bound nor count what this transport holds.
 */
import {
  createSecureServer,
  createServer,
  type Http2Server,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import type { Certificate } from '../tls.js';
import { ENCODINGS } from './inflate.js';
import type { IngestSignal, Intake, Packed } from './intake.js';
import { type ExportReceipt, ExportRefusal, REFUSALS } from './refusal.js';
import { protobufReply } from './replies.js';

const METHODS = new Map<string | undefined, IngestSignal>([
  ['/opentelemetry.proto.collector.trace.v1.TraceService/Export', 'traces'],
  ['/opentelemetry.proto.collector.metrics.v1.MetricsService/Export', 'metrics'],
  ['/opentelemetry.proto.collector.logs.v1.LogsService/Export', 'logs'],
]);

const PREFIX_BYTES = 5;
const EMPTY_MESSAGE = Buffer.alloc(PREFIX_BYTES);
/** HTTP/2's own 64 KiB would cost a batch several round trips. */
const WINDOW_BYTES = 1 << 20;
/** How long a sender that has its answer may go on sending. */
const LINGER_MS = 5000;

const HEADERS = {
  ':status': 200,
  'content-type': 'application/grpc',
  'grpc-accept-encoding': ENCODINGS.join(),
};

export class GrpcReceiver {
  readonly server: Http2Server;
  private readonly sessions = new Set<ServerHttp2Session>();

  constructor(intake: Intake, certificate: Certificate | undefined) {
    const options = { settings: { initialWindowSize: WINDOW_BYTES, maxConcurrentStreams: 256 } };
    this.server = certificate ? createSecureServer({ ...options, ...certificate }) : createServer(options);
    this.server.on('session', (session) => {
      this.sessions.add(session);
      session.setLocalWindowSize(4 * WINDOW_BYTES);
      session.on('close', () => this.sessions.delete(session));
    });
    this.server.on('stream', async (stream, headers) => {
      // A reset stream also closes, which the intake handles.
      stream.on('error', () => {});
      respond(stream, await answerTo(stream, headers, intake));
    });
  }

  /** Sends GOAWAY, so that senders move on, and cuts the connections that are still there a moment later. */
  close(): void {
    this.server.close();
    for (const session of this.sessions) {
      session.close();
      setTimeout(() => session.destroy(), 500).unref();
    }
  }
}

function answerTo(
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  intake: Intake,
): Promise<ExportReceipt | ExportRefusal> | ExportRefusal {
  const signal = METHODS.get(headers[':path']);
  if (!signal || !headers['content-type']?.startsWith('application/grpc'))
    return intake.refuse(
      'grpc',
      new ExportRefusal('unsupported', "This port serves only OTLP/gRPC's Export methods."),
    );
  return intake.receive({
    transport: 'grpc',
    signal,
    format: 'protobuf',
    host: headers[':authority'],
    authorization: headers.authorization,
    stream,
    declaredBytes: 0,
    unframe: (body) => unframe(body, String(headers['grpc-encoding'] ?? 'identity')),
  });
}

function unframe(body: Buffer, encoding: string): Packed | ExportRefusal {
  if (body.length < PREFIX_BYTES || body.readUInt32BE(1) !== body.length - PREFIX_BYTES)
    return new ExportRefusal('invalid', 'The call must carry exactly one whole gRPC message.');
  return { bytes: body.subarray(PREFIX_BYTES), encoding: body[0] === 0 ? 'identity' : encoding };
}

function respond(stream: ServerHttp2Stream, answer: ExportReceipt | ExportRefusal): void {
  if (stream.destroyed || stream.closed) return;
  if (!stream.readableEnded) {
    const timer = setTimeout(() => stream.close(), LINGER_MS).unref();
    stream.resume().on('close', () => clearTimeout(timer));
  }
  const reply = protobufReply(answer);
  if (answer instanceof ExportRefusal) {
    const status = {
      'grpc-status': REFUSALS[answer.kind].grpc,
      'grpc-message': encodeURI(answer.message.replace(/\p{Surrogate}/gu, '?')),
      'grpc-status-details-bin': reply.toString('base64'),
    };
    stream.respond({ ...HEADERS, ...status }, { endStream: true });
    return;
  }
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 }));
  stream.end(reply.length === 0 ? EMPTY_MESSAGE : frame(reply));
}

function frame(message: Buffer): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}
