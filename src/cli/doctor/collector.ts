// Sends the collector an empty batch, with the address, headers and certificates that the agent would use.
import { once } from 'node:events';
import { connect } from 'node:net';
import { convertLegacyHttpOptions } from '@opentelemetry/otlp-exporter-base/node-http';
import { post } from '../../agent/telemetry/otlp-post.js';
import { messageOf } from '../../agent/warn.js';
import { ANSWER_WITHIN_MS, type Check, checksOn, parseAddress, printable, variable } from './check.js';

const check = checksOn('collector');
const START_IT = 'Start `stormgauge collect`, or correct OTEL_EXPORTER_OTLP_ENDPOINT.';
const ADVICE: Record<number, string> = {
  401: 'Give its token in OTEL_EXPORTER_OTLP_HEADERS, as "authorization=Bearer TOKEN".',
  403: 'Check the token in OTEL_EXPORTER_OTLP_HEADERS, and that the collector accepts this host name.',
  429: 'It is overloaded, and is dropping spans.',
  503: 'It is overloaded or shutting down, and is dropping spans.',
};

export async function checkCollector(given: string | undefined): Promise<Check> {
  const protocol = variable('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? variable('OTEL_EXPORTER_OTLP_PROTOCOL');
  if (protocol === 'grpc') return checkPort(given);
  const options = convertLegacyHttpOptions({}, 'TRACES', 'v1/traces', { 'Content-Type': 'application/json' });
  const url = given === undefined ? new URL(options.url) : parseAddress(given, '--collector');
  if (given !== undefined) url.pathname = url.pathname.replace(/(?:\/v1\/traces)?\/?$/, '/v1/traces');
  else if (!['TRACES_', ''].every((signal) => isUrl(variable(`OTEL_EXPORTER_OTLP_${signal}ENDPOINT`))))
    return check('fail', 'OTEL_EXPORTER_OTLP_ENDPOINT is not a URL. Write it as http://host:4318.');

  // The agent's requests never keep a process alive, but this one must.
  const keepAlive = setInterval(() => {}, ANSWER_WITHIN_MS);
  const agent = await options.agentFactory(url.protocol);
  const request = { url: url.href, headers: await options.headers(), agent, timeoutMs: ANSWER_WITHIN_MS };
  const answer = await post(request, Buffer.from('{}')).catch((error: Error) => error);
  clearInterval(keepAlive);
  agent.destroy();

  const where = printable(url);
  if (typeof answer !== 'number') {
    const isNotHttp = (answer as NodeJS.ErrnoException).code?.startsWith('HPE_');
    const advice = isNotHttp ? 'If this is a gRPC port, set OTEL_EXPORTER_OTLP_PROTOCOL=grpc.' : START_IT;
    return check('fail', `${where} does not answer: ${messageOf(answer)}. ${advice}`);
  }
  if (answer < 300) return check('ok', `${where} accepts spans.`);
  return check(
    'fail',
    `${where} answered ${answer}. ${ADVICE[answer] ?? `It does not look like a collector. ${START_IT}`}`,
  );
}

function isUrl(text: string | undefined): boolean {
  return text === undefined || (/^https?:\/\//i.test(text) && URL.canParse(text));
}

async function checkPort(given: string | undefined): Promise<Check> {
  const endpoint = variable('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') ?? variable('OTEL_EXPORTER_OTLP_ENDPOINT');
  const url = parseAddress(
    given ?? endpoint ?? 'localhost:4317',
    given ? '--collector' : 'OTEL_EXPORTER_OTLP_ENDPOINT',
  );
  const socket = connect(
    Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
    url.hostname.replace(/^\[|\]$/g, ''),
  );
  socket.setTimeout(ANSWER_WITHIN_MS, () => socket.destroy(new Error(`no answer in ${ANSWER_WITHIN_MS} ms`)));
  try {
    await once(socket, 'connect');
    return check('ok', `${url.host} accepts connections. Over gRPC, nothing more is checked.`);
  } catch (error) {
    return check('fail', `${url.host} does not answer: ${messageOf(error)}. ${START_IT}`);
  } finally {
    socket.destroy();
  }
}
