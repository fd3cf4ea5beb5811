// OTLP/gRPC: one unary call on Node's HTTP/2. grpc-js would add thirty packages to every service, and its
// channels keep a finished script alive.
import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from 'node:http2';
import { createConnection, isIP } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { decode } from '../../../conventions/control/protobuf.js';
import { nameOfCode } from '../../outbound/grpc/status.js';
import { messageOf } from '../../warn.js';
import type { Destination } from './destination.js';
import { collectReply, type ExportOutcome, releaseSocket, type Transport } from './transport.js';

const PREFIX_BYTES = 5;
const RETRIABLE = ['CANCELLED', 'DEADLINE_EXCEEDED', 'ABORTED', 'OUT_OF_RANGE', 'UNAVAILABLE', 'DATA_LOSS'];
/** google.rpc.Status, and the RetryInfo that may be among its details. */
const STATUS = { details: [3, { typeUrl: [1, 'string'], value: [2, 'bytes'] }, 'repeated'] } as const;
const RETRY_INFO = { retryDelay: [1, { seconds: [1, 'uint'], nanos: [2, 'uint'] }] } as const;

/** Puts the flag for compression and the length before a message. */
export function framed(message: Uint8Array, isCompressed: boolean): Uint8Array {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt8(Number(isCompressed));
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

function retryDelayMs(encodedStatus: string): number | undefined {
  try {
    const { details } = decode(STATUS, Buffer.from(encodedStatus, 'base64'));
    const info = details?.find(({ typeUrl }) => typeUrl?.endsWith('/google.rpc.RetryInfo'));
    if (!info) return undefined;
    const { seconds = 0, nanos = 0 } = decode(RETRY_INFO, info.value ?? new Uint8Array()).retryDelay ?? {};
    return seconds * 1e3 + nanos / 1e6;
  } catch {
    // Details that cannot be read leave the status code to decide.
    return undefined;
  }
}

function resultOf(headers: IncomingHttpHeaders, reply: Buffer): ExportOutcome {
  if (headers['grpc-status'] === undefined)
    return {
      kind: 'retriable',
      cause: `it answered ${headers[':status'] ?? 'nothing'}, with no gRPC status`,
    };
  const status = nameOfCode(Number(headers['grpc-status']));
  if (status === 'OK') return { kind: 'accepted', reply: reply.subarray(PREFIX_BYTES) };
  const cause = `it answered ${status}`;
  const retryAfterMs = retryDelayMs(String(headers['grpc-status-details-bin'] ?? ''));
  const isRetriable =
    status === 'RESOURCE_EXHAUSTED' ? retryAfterMs !== undefined : RETRIABLE.includes(status);
  return isRetriable ? { kind: 'retriable', cause, retryAfterMs } : { kind: 'rejected', cause };
}

function openSession({ url, socketPath, tls }: Destination): ClientHttp2Session {
  const { protocol, hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '');
  const socket = socketPath
    ? createConnection(socketPath)
    : protocol === 'http:'
      ? createConnection({ host, port: Number(port) || 80 })
      : connectTls({
          ...tls,
          host,
          port: Number(port) || 443,
          ALPNProtocols: ['h2'],
          servername: isIP(host) ? undefined : host,
        });
  releaseSocket(socket, url);
  // Each open call hears of an error too.
  return connect(url, { createConnection: () => socket }).on('error', () => {});
}

export function grpcTransport(destination: Destination): Transport {
  const { url, timeoutMs } = destination;
  const head = { ...destination.headers, ':method': 'POST', ':path': new URL(url).pathname };
  let current: ClientHttp2Session | undefined;
  return (body, onWritten) =>
    new Promise((resolve) => {
      if (!current || current.closed || current.destroyed) current = openSession(destination);
      const session = current;
      const call = session.request(head);
      const timer = setTimeout(() => session.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
      timer.unref();
      const headers: IncomingHttpHeaders = {};
      const reply = collectReply(call);
      for (const event of ['response', 'trailers']) call.on(event, (each) => Object.assign(headers, each));
      call.on('error', (error) => resolve({ kind: 'retriable', cause: messageOf(error.cause ?? error) }));
      call.on('close', () => {
        clearTimeout(timer);
        resolve(resultOf(headers, reply()));
      });
      call.end(body, onWritten);
    });
}
