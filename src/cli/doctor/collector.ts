// Sends the collector an empty batch, with the address, protocol, headers and certificates that the agent would use.
import { bodyFor, transportTo } from '../../agent/telemetry/otlp/channel.js';
import { addressOf, type Destination, readDestination } from '../../agent/telemetry/otlp/destination.js';
import type { Result } from '../../agent/telemetry/otlp/transport.js';
import { messageOf } from '../../agent/warn.js';
import { ANSWER_WITHIN_MS, type Check, checksOn, parseAddress } from './check.js';

const check = checksOn('collector');
const START_IT = 'Start `stormgauge collect`, or correct OTEL_EXPORTER_OTLP_ENDPOINT.';
const ADVICE: readonly (readonly [cause: RegExp, advice: string])[] = [
  [
    /(401|UNAUTHENTICATED)$/,
    'Give its token in OTEL_EXPORTER_OTLP_HEADERS, as "authorization=Bearer TOKEN".',
  ],
  [
    /(403|PERMISSION_DENIED)$/,
    'Check the token in OTEL_EXPORTER_OTLP_HEADERS, and that the collector accepts this host name.',
  ],
  [/(429|RESOURCE_EXHAUSTED)$/, 'It is overloaded, and is dropping spans.'],
  [/(503|UNAVAILABLE)$/, 'It is overloaded or shutting down, and is dropping spans.'],
];

export async function checkCollector(given: string | undefined): Promise<Check> {
  const url = given === undefined ? undefined : parseAddress(given, '--collector');
  if (url) url.pathname = url.pathname.replace(/\/v1\/traces\/?$/, '');
  let destination: Destination;
  try {
    destination = { ...readDestination('traces', url?.href), timeoutMs: ANSWER_WITHIN_MS };
  } catch (error) {
    return check('fail', `${messageOf(error)}.`);
  }

  const result = await sendEmptyBatch(destination);
  const where = addressOf(destination);
  if (result.kind === 'accepted') return check('ok', `${where} accepts spans.`);
  const cause = 'cause' in result ? result.cause : 'the connection closed';
  if (!cause.startsWith('it answered')) {
    const isNotHttp = cause.startsWith('Parse Error');
    const advice = isNotHttp ? 'If this is a gRPC port, set OTEL_EXPORTER_OTLP_PROTOCOL=grpc.' : START_IT;
    return check('fail', `${where} does not answer: ${cause}. ${advice}`);
  }
  const advice = ADVICE.find(([pattern]) => pattern.test(cause))?.[1];
  return check(
    'fail',
    `${cause.replace('it', () => where)}. ${advice ?? `It does not look like a collector. ${START_IT}`}`,
  );
}

async function sendEmptyBatch(destination: Destination): Promise<Result> {
  const message = Buffer.from(destination.protocol === 'http/json' ? '{}' : '');
  // The agent's requests never keep a process alive, but this one must.
  const keepAlive = setInterval(() => {}, ANSWER_WITHIN_MS);
  return transportTo(destination)(bodyFor(destination, message), () => {})
    .catch((error): Result => ({ kind: 'rejected', cause: messageOf(error) }))
    .finally(() => clearInterval(keepAlive));
}
