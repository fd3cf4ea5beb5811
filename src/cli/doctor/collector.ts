// Sends the collector an empty batch, with the address, protocol, headers and certificates that the agent would use.
import { bodyFor, transportTo } from '../../agent/telemetry/otlp/channel.js';
import { addressOf, type Destination, readDestination } from '../../agent/telemetry/otlp/destination.js';
import type { ExportOutcome } from '../../agent/telemetry/otlp/transport.js';
import { messageOf } from '../../agent/warn.js';
import { variable } from '../variable.js';
import { ANSWER_WITHIN_MS, type Check, fail, ok, parseAddress } from './check.js';

/** The advice names the variables that the agent reads: its own, or else OpenTelemetry's. */
function adviceOn(cause: string): string {
  const hasOwnUrl = variable('STORMGAUGE_COLLECTOR_URL') !== undefined;
  const token = hasOwnUrl
    ? 'STORMGAUGE_INGEST_TOKEN'
    : 'OTEL_EXPORTER_OTLP_HEADERS, as "authorization=Bearer TOKEN"';
  const address =
    !hasOwnUrl && variable('OTEL_EXPORTER_OTLP_ENDPOINT')
      ? 'OTEL_EXPORTER_OTLP_ENDPOINT'
      : 'STORMGAUGE_COLLECTOR_URL';
  const startIt = `Start \`stormgauge collect\`, or give its address in ${address}.`;
  if (cause.startsWith('Parse Error'))
    return `If this is a gRPC port, ${hasOwnUrl ? 'give the HTTP one' : 'set OTEL_EXPORTER_OTLP_PROTOCOL=grpc'}.`;
  if (!cause.startsWith('it answered')) return startIt;
  if (/(401|UNAUTHENTICATED)$/.test(cause)) return `Give its token in ${token}.`;
  if (/(403|PERMISSION_DENIED)$/.test(cause))
    return `Check that the collector accepts this host name, and the token in ${token}.`;
  if (/(429|RESOURCE_EXHAUSTED|503|UNAVAILABLE)$/.test(cause))
    return 'It is overloaded or shutting down, and is dropping spans.';
  return `It does not look like a collector. ${startIt}`;
}

export async function checkCollector(given: string | undefined): Promise<Check> {
  const url = given === undefined ? undefined : parseAddress(given, '--collector');
  if (url) url.pathname = url.pathname.replace(/\/v1\/traces\/?$/, '');
  let destination: Destination;
  try {
    destination = { ...readDestination('traces', url?.href), timeoutMs: ANSWER_WITHIN_MS };
  } catch (error) {
    return fail(`${messageOf(error)}.`);
  }

  const result = await sendEmptyBatch(destination);
  const where = addressOf(destination);
  if (result.kind === 'accepted') return ok(`${where} accepts spans.`);
  const cause = 'cause' in result ? result.cause : 'the connection closed';
  const what = cause.startsWith('it answered')
    ? cause.replace('it', () => where)
    : `${where} does not answer: ${cause}`;
  return fail(`${what}. ${adviceOn(cause)}`);
}

async function sendEmptyBatch(destination: Destination): Promise<ExportOutcome> {
  const message = Buffer.from(destination.protocol === 'http/json' ? '{}' : '');
  // The agent's transport unrefs its sockets. Without a timer, the command would exit before the answer came.
  const keepAlive = setInterval(() => {}, ANSWER_WITHIN_MS);
  return transportTo(destination)(bodyFor(destination, message), () => {})
    .catch((error): ExportOutcome => ({ kind: 'rejected', cause: messageOf(error) }))
    .finally(() => clearInterval(keepAlive));
}
