// What OTLP over HTTP and over gRPC have in common. Neither may keep the process alive.
import { isIP, type Socket } from 'node:net';
import type { Readable } from 'node:stream';

export type ExportOutcome =
  | { readonly kind: 'accepted'; readonly reply: Buffer }
  | { readonly kind: 'rejected'; readonly cause: string }
  | { readonly kind: 'retriable'; readonly cause: string; readonly retryAfterMs?: number | undefined }
  /** A kept-alive connection turned out to be closed, which is no fault of the collector's. */
  | { readonly kind: 'stale' };

/** `onWritten` is called once the whole body has left this process. */
export type Transport = (body: Uint8Array, onWritten: () => void) => Promise<ExportOutcome>;

const CONNECT_MS = 1500;
const MAX_REPLY_BYTES = 65_536;

/**
 * Node cannot exit while a connection is being made, and a host that drops packets never refuses one. So connecting
 * has a short limit. It starts once the name is resolved, since a slow resolver is no sign of a dead host.
 */
export function releaseSocket(socket: Socket, url: string): void {
  socket.unref();
  if (!socket.connecting) return;
  const giveUp = () => socket.connecting && socket.destroy(new Error(`no connection in ${CONNECT_MS} ms`));
  // After a blocked event loop timers run before I/O, so the connection gets one more turn to report.
  const limit = () => setTimeout(() => setImmediate(giveUp), CONNECT_MS).unref();
  if (isIP(new URL(url).hostname.replace(/^\[|\]$/g, ''))) limit();
  else socket.once('lookup', limit);
}

/** Reads the stream to its end. The function gives the start of what has arrived. */
export function collectReply(stream: Readable): () => Buffer {
  let reply = Buffer.alloc(0);
  stream.on('data', (chunk: Buffer) => {
    if (reply.length < MAX_REPLY_BYTES) reply = Buffer.concat([reply, chunk]);
  });
  return () => reply;
}
