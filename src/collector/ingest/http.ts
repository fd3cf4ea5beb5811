/** OTLP/HTTP: translates requests for the intake, and its answers back. */
import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Format } from './decode.js';
import { type IngestSignal, type Intake, SIGNALS } from './intake.js';
import { type ExportReceipt, ExportRefusal, REFUSALS, RETRY_AFTER_SECONDS } from './refusal.js';
import { jsonReply, protobufReply } from './replies.js';

const FORMATS = new Map<string, Format>([
  ['application/x-protobuf', 'protobuf'],
  ['application/protobuf', 'protobuf'],
  ['application/json', 'json'],
]);

const REFUSAL_HEADERS: Partial<Record<ExportRefusal['kind'], Record<string, string>>> = {
  shed: { 'retry-after': String(RETRY_AFTER_SECONDS) },
  stalled: { 'retry-after': String(RETRY_AFTER_SECONDS), connection: 'close' },
  unauthorized: { 'www-authenticate': 'Bearer' },
  'wrong-method': { allow: 'POST' },
};

export function addOtlpRoutes(app: FastifyInstance, intake: Intake): void {
  // The intake reads bodies itself, under its limits.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, done) => done(null));

  for (const signal of SIGNALS)
    app.all(`/v1/${signal}`, async (request, reply) => {
      const format = FORMATS.get(request.headers['content-type']?.split(';')[0]?.trim().toLowerCase() ?? '');
      const answer = await answerTo(request, signal, format, intake);
      if (answer instanceof ExportRefusal)
        reply.code(REFUSALS[answer.kind].http).headers(REFUSAL_HEADERS[answer.kind] ?? {});
      if (format === 'protobuf') return reply.type('application/x-protobuf').send(protobufReply(answer));
      return reply.type('application/json').send(jsonReply(answer));
    });
}

function answerTo(
  { method, headers, raw }: FastifyRequest,
  signal: IngestSignal,
  format: Format | undefined,
  intake: Intake,
): Promise<ExportReceipt | ExportRefusal> | ExportRefusal {
  if (method !== 'POST')
    return intake.refuse('http', new ExportRefusal('wrong-method', 'OTLP is sent by POST.'));
  if (!format) {
    const message = 'Content-Type must be application/x-protobuf or application/json.';
    return intake.refuse('http', new ExportRefusal('unsupported', message));
  }
  const encoding = headers['content-encoding']?.toLowerCase() || 'identity';
  return intake.receive({
    transport: 'http',
    signal,
    format,
    host: headers.host,
    authorization: headers.authorization,
    stream: raw,
    declaredBytes: Number(headers['content-length'] ?? 0),
    unframe: (bytes) => ({ bytes, encoding }),
  });
}
