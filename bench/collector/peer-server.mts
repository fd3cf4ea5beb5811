/** The two yardsticks, each behind Fastify: a full decode into objects, and a walk over the bytes that keeps nothing. */
import Fastify from 'fastify';
import protobuf from 'protobufjs';
import { ExportRequest } from '../../test/support/otlp-protobuf.js';

/** The tags that hold a message, at each level from the request down to an attribute's value. */
const MESSAGE_TAGS = [10, 18, 18, 74, 18];

function walk(reader: protobuf.Reader, end: number, level: number): void {
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === MESSAGE_TAGS[level]) walk(reader, reader.uint32() + reader.pos, level + 1);
    else reader.skipType(tag & 7);
  }
}

const READERS = {
  baseline: (body: Buffer) => ExportRequest.decode(body),
  floor: (body: Buffer) => walk(protobuf.Reader.create(body), body.length, 0),
};

const read = READERS[process.argv[2] as keyof typeof READERS];
const app = Fastify({ bodyLimit: 16 * 2 ** 20 });
app.addContentTypeParser('application/x-protobuf', { parseAs: 'buffer' }, (_, body, done) =>
  done(null, body),
);
app.post('/v1/traces', async (request) => {
  read(request.body as Buffer);
  return '';
});
process.send?.(await app.listen({ host: '127.0.0.1', port: 0 }));
