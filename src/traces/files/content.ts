/** Decompresses a stream and converts its text to UTF-8, going by its first bytes and never by its name. */
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { NotTraces } from '../formats/documents.js';

const HEAD_BYTES = 512;
const PACKED: [name: string, magic: string, at?: number][] = [
  ['zstd', '28b52ffd'],
  ['zstd', '28b52ffd', 4],
  ['zip', '504b0304'],
  ['bzip2', '425a68'],
  ['xz', 'fd377a58'],
  ['tar', '7573746172', 257],
];

export interface Content {
  /** The first bytes, which `chunks` gives too. */
  head: Buffer;
  chunks: AsyncIterable<Buffer>;
}

export async function contentOf(source: AsyncIterable<Buffer>): Promise<Content> {
  let content = await peek(source);
  const starts = (magic: string, at = 0) => content.head.toString('hex', at, at + magic.length / 2) === magic;
  if (starts('1f8b')) {
    // An error reaches whoever iterates over the last stream.
    content = await peek(
      pipeline(Readable.from(content.chunks), createGunzip({ chunkSize: 2 ** 18 }), () => {}),
    );
  }
  const packed = PACKED.find(([, magic, at]) => starts(magic, at));
  if (packed)
    throw new NotTraces(`it is packed with ${packed[0]}: unpack it first (only gzip is read as it is)`);
  if (starts('fffe') || starts('feff'))
    return peek(asUtf8(content.chunks, starts('fffe') ? 'utf-16le' : 'utf-16be'));
  return content;
}

async function* asUtf8(chunks: AsyncIterable<Buffer>, encoding: string): AsyncIterable<Buffer> {
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

async function peek(source: AsyncIterable<Buffer>): Promise<Content> {
  const iterator = source[Symbol.asyncIterator]();
  let first = Buffer.alloc(0);
  while (first.length < HEAD_BYTES) {
    const next = await iterator.next();
    if (next.done) break;
    first = Buffer.concat([first, next.value]);
  }
  async function* chunks() {
    yield first;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head: first.subarray(0, HEAD_BYTES), chunks: chunks() };
}
