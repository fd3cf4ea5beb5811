// Gives a denied `fetch` the Response or the error that `fetch` itself would have made of the same failure.
import { pipeline, Readable, type Transform } from 'node:stream';
import { onAbort } from '../../../policy/abort.js';
import { clearTimeout, nextTurn, setTimeout } from '../../real-timers.js';
import { discardBody, type Replay, type ReplayedResponse } from '../http/replay.js';
import type { FetchRequest } from './request.js';

/** The functions of `node:zlib` that undo each content encoding. */
const DECODERS: Record<string, string | undefined> = {
  gzip: 'createGunzip',
  'x-gzip': 'createGunzip',
  deflate: 'createInflate',
  br: 'createBrotliDecompress',
  zstd: 'createZstdDecompress',
};

export async function replayToFetch(replay: Replay, request: FetchRequest): Promise<Response> {
  const { signal, args } = request;
  discardBody(args[1]?.body);
  // A loop that never waits would starve the event loop if this were only a microtask.
  await (replay.kind === 'silence' ? silence(replay.forMs, signal) : nextTurn());
  if (signal?.aborted) throw signal.reason;
  if (replay.kind === 'response') return responseOf(replay, request);
  throw replay.kind === 'network' ? wrapped('fetch failed', replay.error) : replay.error;
}

function silence(forMs: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      stopListening?.();
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : forMs);
    const stopListening = signal && onAbort(signal, end);
  });
}

function wrapped(message: string, cause: unknown): TypeError {
  const stormgauge = (cause as { stormgauge?: unknown } | undefined)?.stormgauge;
  return Object.assign(new TypeError(message, { cause }), { stormgauge });
}

function responseOf(replay: ReplayedResponse, { method, url }: FetchRequest): Response {
  const { status, statusText } = replay;
  const headers = new Headers(replay.headers as [string, string][]);
  const body = method === 'HEAD' ? null : bodyOf(replay, headers.get('content-encoding'));
  // The constructor takes no URL or type, and refuses some statuses and texts that a server can send.
  const fields = { url: new URL(url).href.replace(/#.*/s, ''), type: 'basic', status, statusText };
  const asFetched = (response: Response): Response => {
    const clone = () => asFetched(Response.prototype.clone.call(response));
    for (const [name, value] of Object.entries({ ...fields, clone }))
      Object.defineProperty(response, name, { value, writable: true, configurable: true });
    return response;
  };
  return asFetched(new Response(body, { status: status < 400 ? 200 : Math.min(status, 599), headers }));
}

function bodyOf({ content, breaksWith }: ReplayedResponse, encoding: string | null) {
  if (breaksWith) {
    const error =
      (breaksWith as Error).name === 'TimeoutError' ? breaksWith : wrapped('terminated', breaksWith);
    return new ReadableStream({ pull: (controller) => controller.error(error) });
  }
  if (!encoding) return content;
  const zlib: Record<string, (() => Transform) | undefined> = require('node:zlib');
  const makers = encoding.split(',').map((name) => zlib[DECODERS[name.trim().toLowerCase()] ?? '']);
  // `fetch` leaves a body as it is unless it knows every one of its encodings.
  if (!makers.every((make) => make !== undefined)) return content;
  return makers.reduceRight<Readable>(
    (from, make) => pipeline(from, make(), () => {}),
    Readable.from([content]),
  );
}
