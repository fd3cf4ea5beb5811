// Where and how one signal is exported, as the OTEL_EXPORTER_OTLP_* variables say.
import { readFileSync } from 'node:fs';
import { getStringFromEnv, parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { VERSION } from '../../version.js';
import { messageOf, warnOnce } from '../../warn.js';

export type Signal = 'traces' | 'metrics';

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
const GRPC_PATHS = {
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
  metrics: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
};
const DEFAULT_TIMEOUT_MS = 10_000;

/** Plain data, so that it can be handed to another thread. */
export interface Destination {
  readonly signal: Signal;
  readonly protocol: (typeof PROTOCOLS)[number];
  readonly url: string;
  /** For a gRPC endpoint that is a Unix socket. */
  readonly socketPath: string | undefined;
  readonly headers: Readonly<Record<string, string>>;
  readonly isCompressed: boolean;
  readonly timeoutMs: number;
  readonly tls: Readonly<Record<'ca' | 'cert' | 'key', string | undefined>>;
}

interface Variable {
  readonly name: string;
  readonly value: string | undefined;
  readonly isOwn: boolean;
}

/** The signal's own variable if it is set, and otherwise the one for all signals. */
function variable(signal: Signal, suffix: string): Variable {
  const own = `OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${suffix}`;
  const name = getStringFromEnv(own) ? own : `OTEL_EXPORTER_OTLP_${suffix}`;
  return { name, value: getStringFromEnv(name)?.trim(), isOwn: name === own };
}

function protocolOf(signal: Signal): Destination['protocol'] {
  const { name, value = 'http/protobuf' } = variable(signal, 'PROTOCOL');
  const protocol = PROTOCOLS.find((each) => each === value.toLowerCase());
  if (!protocol) warnOnce(name, `${name} is "${value}"; use ${PROTOCOLS.join(', ')}. Sending http/protobuf.`);
  return protocol ?? 'http/protobuf';
}

function checkedUrl(name: string, text: string, example: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Error(`${name} is not an HTTP URL, such as ${example}`);
}

function httpAddress(signal: Signal, endpoint: Variable) {
  const { name, value = 'http://localhost:4318', isOwn } = endpoint;
  const url = checkedUrl(name, value, 'http://collector:4318');
  if (!isOwn) url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${signal}`;
  return { url: url.href, socketPath: undefined };
}

function grpcAddress(signal: Signal, { name, value = 'http://localhost:4317' }: Variable) {
  const socketPath = /^unix:\/\/(.+)/.exec(value)?.[1];
  const scheme = variable(signal, 'INSECURE').value?.toLowerCase() === 'true' ? 'http' : 'https';
  const origin = socketPath ? 'http://localhost' : value.includes('://') ? value : `${scheme}://${value}`;
  return { url: checkedUrl(name, origin, 'http://collector:4317').origin + GRPC_PATHS[signal], socketPath };
}

function headersOf(signal: Signal, protocol: Destination['protocol'], isCompressed: boolean) {
  const given = ['', `${signal.toUpperCase()}_`].flatMap((infix) =>
    Object.entries(parseKeyPairsIntoRecord(getStringFromEnv(`OTEL_EXPORTER_OTLP_${infix}HEADERS`))),
  );
  const isGrpc = protocol === 'grpc';
  return {
    'user-agent': `OTel-OTLP-Exporter-JavaScript-stormgauge/${VERSION}`,
    ...Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), value])),
    ...(isGrpc
      ? { 'content-type': 'application/grpc', te: 'trailers' }
      : { 'content-type': protocol === 'http/json' ? 'application/json' : 'application/x-protobuf' }),
    ...(isCompressed && { [isGrpc ? 'grpc-encoding' : 'content-encoding']: 'gzip' }),
  };
}

function fileNamedBy(signal: Signal, suffix: string): string | undefined {
  const { name, value } = variable(signal, suffix);
  try {
    return value && readFileSync(value, 'utf8');
  } catch (error) {
    throw new Error(`${name} is a file that cannot be read (${messageOf(error)})`);
  }
}

/** Throws for settings that cannot be followed. `baseUrl` takes the place of OTEL_EXPORTER_OTLP_ENDPOINT. */
export function readDestination(signal: Signal, baseUrl?: string): Destination {
  const protocol = protocolOf(signal);
  const endpoint = baseUrl ? { name: baseUrl, value: baseUrl, isOwn: false } : variable(signal, 'ENDPOINT');
  const isCompressed = variable(signal, 'COMPRESSION').value?.toLowerCase() === 'gzip';
  const timeoutMs = Number(variable(signal, 'TIMEOUT').value);
  return {
    signal,
    protocol,
    ...(protocol === 'grpc' ? grpcAddress : httpAddress)(signal, endpoint),
    headers: headersOf(signal, protocol, isCompressed),
    isCompressed,
    timeoutMs: timeoutMs > 0 ? Math.min(timeoutMs, 2 ** 31 - 1) : DEFAULT_TIMEOUT_MS,
    tls: {
      ca: fileNamedBy(signal, 'CERTIFICATE'),
      cert: fileNamedBy(signal, 'CLIENT_CERTIFICATE'),
      key: fileNamedBy(signal, 'CLIENT_KEY'),
    },
  };
}

/** Undefined, after a warning, for settings that cannot be followed: no other address is used in their place. */
export function destinationOf(signal: Signal): Destination | undefined {
  try {
    return readDestination(signal);
  } catch (error) {
    warnOnce('export', `${messageOf(error)}, so no ${signal} are sent.`);
    return undefined;
  }
}

/** Without credentials or a query. */
export function addressOf({ url, protocol, socketPath }: Destination): string {
  const { origin, pathname } = new URL(url);
  return socketPath ?? (protocol === 'grpc' ? origin : origin + pathname);
}
