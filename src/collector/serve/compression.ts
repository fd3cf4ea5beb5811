import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import type { FastifyReply, FastifyRequest } from 'fastify';

/** A smaller answer fits a few packets as it is. */
const MIN_BYTES = 4096;
const compress = promisify(gzip);

/** An `onSend` hook. A large estate's edges come to megabytes, and an open page asks for them every second. */
export async function gzipLargeAnswers(
  request: FastifyRequest,
  reply: FastifyReply,
  payload: unknown,
): Promise<unknown> {
  if (typeof payload !== 'string' || payload.length < MIN_BYTES) return payload;
  reply.header('vary', 'accept-encoding');
  if (!/\bgzip\b(?!; ?q=0(?![.\d]*[1-9]))/i.test(String(request.headers['accept-encoding']))) return payload;
  reply.header('content-encoding', 'gzip');
  return compress(payload, { level: constants.Z_BEST_SPEED });
}
