/** The yardsticks, each behind Fastify. None of them analyses anything. */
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

const traces = new Map<string, object[]>();

/** The obvious way to begin a collector: decode everything, and hold each span as an object under its trace. */
function hold(body: Buffer): void {
  for (const { resource, scopeSpans } of ExportRequest.decode(body).resourceSpans) {
    const service = valuesOf(resource.attributes)['service.name'];
    for (const span of scopeSpans.flatMap((scope) => scope.spans)) {
      const traceId = span.traceId.toString('hex');
      if (!traces.has(traceId)) traces.set(traceId, []);
      traces.get(traceId).push({
        service,
        spanId: span.spanId.toString('hex'),
        parentId: span.parentSpanId.toString('hex'),
        name: span.name,
        kind: span.kind,
        startMs: span.startTimeUnixNano.toNumber() / 1e6,
        endMs: span.endTimeUnixNano.toNumber() / 1e6,
        status: span.status.code,
        attributes: valuesOf(span.attributes),
      });
    }
  }
}

function valuesOf(attributes) {
  const values = {};
  for (const { key, value } of attributes) values[key] = value.stringValue ?? value.intValue.toNumber();
  return values;
}

const READERS = {
  baseline: hold,
  decode: (body: Buffer) => ExportRequest.decode(body),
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
