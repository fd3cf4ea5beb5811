// Where and how one signal is exported, as STORMGAUGE_COLLECTOR_URL or the OTEL_EXPORTER_OTLP_* variables say.
import { readFileSync } from 'node:fs';
import { validateHeaderValue } from 'node:http';
import { VERSION } from '../../version.js';
import { messageOf, warnOnce } from '../../warn.js';
import { otelVariablesAreTheirs } from '../host.js';

export type OtlpSignal = 'traces' | 'metrics';

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
const GRPC_PATHS = {
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
  metrics: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
};
const DEFAULT_TIMEOUT_MS = 10_000;

/** Plain data, so that it can be handed to another thread. */
export interface Destination {
  readonly signal: OtlpSignal;
  /** The variable that sets its address. */
  readonly variable: string;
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
  /** It is for one signal alone, as OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is. */
  readonly isForSignal: boolean;
}

/** Gives a variable by the end of its name, such as `TIMEOUT`. */
type Variables = (suffix: string) => Variable;

/** The signal's own variable if it is set, and otherwise the one for all signals. */
function variablesOf(signal: OtlpSignal, env: NodeJS.ProcessEnv): Variables {
  return (suffix) => {
    const forSignal = `OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${suffix}`;
    const name = env[forSignal]?.trim() ? forSignal : `OTEL_EXPORTER_OTLP_${suffix}`;
    return { name, value: env[name]?.trim() || undefined, isForSignal: name === forSignal };
  };
}

function protocolOf({ name, value = 'http/protobuf' }: Variable): Destination['protocol'] {
  const protocol = PROTOCOLS.find((each) => each === value.toLowerCase());
  if (!protocol) warnOnce(name, `${name} is "${value}"; use ${PROTOCOLS.join(', ')}. Sending http/protobuf.`);
  return protocol ?? 'http/protobuf';
}

function checkedUrl(name: string, text: string, example: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Error(`${name} is not an HTTP URL, such as ${example}`);
}

function httpAddress(signal: OtlpSignal, { name, value = 'http://localhost:4318', isForSignal }: Variable) {
  const url = checkedUrl(name, value, 'http://collector:4318');
  if (!isForSignal) url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${signal}`;
  return { url: url.href, socketPath: undefined };
}

function grpcAddress(
  signal: OtlpSignal,
  { name, value = 'http://localhost:4317' }: Variable,
  insecure: Variable,
) {
  const socketPath = /^unix:\/\/(.+)/.exec(value)?.[1];
  const scheme = insecure.value?.toLowerCase() === 'true' ? 'http' : 'https';
  const origin = socketPath ? 'http://localhost' : value.includes('://') ? value : `${scheme}://${value}`;
  return { url: checkedUrl(name, origin, 'http://collector:4317').origin + GRPC_PATHS[signal], socketPath };
}

function givenHeaders(signal: OtlpSignal, env: NodeJS.ProcessEnv): [string, string][] {
  const core = () => require('@opentelemetry/core') as typeof import('@opentelemetry/core');
  return ['', `${signal.toUpperCase()}_`]
    .flatMap((infix) => env[`OTEL_EXPORTER_OTLP_${infix}HEADERS`] || [])
    .flatMap((list) => Object.entries(core().parseKeyPairsIntoRecord(list)))
    .map(([name, value]) => [name.toLowerCase(), value]);
}

function fileNamedBy({ name, value }: Variable): string | undefined {
  try {
    return value && readFileSync(value, 'utf8');
  } catch (error) {
    throw new Error(`${name} is a file that cannot be read (${messageOf(error)})`);
  }
}

function destinationAt(signal: OtlpSignal, endpoint: Variable, env: NodeJS.ProcessEnv): Destination {
  const variable = variablesOf(signal, env);
  const protocol = protocolOf(variable('PROTOCOL'));
  const isGrpc = protocol === 'grpc';
  const isCompressed = variable('COMPRESSION').value?.toLowerCase() === 'gzip';
  const timeoutMs = Number(variable('TIMEOUT').value);
  return {
    signal,
    variable: endpoint.name,
    protocol,
    ...(isGrpc ? grpcAddress(signal, endpoint, variable('INSECURE')) : httpAddress(signal, endpoint)),
    headers: {
      'user-agent': `OTel-OTLP-Exporter-JavaScript-stormgauge/${VERSION}`,
      ...Object.fromEntries(givenHeaders(signal, env)),
      ...(isGrpc
        ? { 'content-type': 'application/grpc', te: 'trailers' }
        : { 'content-type': protocol === 'http/json' ? 'application/json' : 'application/x-protobuf' }),
      ...(isCompressed && { [isGrpc ? 'grpc-encoding' : 'content-encoding']: 'gzip' }),
    },
    isCompressed,
    timeoutMs: timeoutMs > 0 ? Math.min(timeoutMs, 2 ** 31 - 1) : DEFAULT_TIMEOUT_MS,
    tls: {
      ca: fileNamedBy(variable('CERTIFICATE')),
      cert: fileNamedBy(variable('CLIENT_CERTIFICATE')),
      key: fileNamedBy(variable('CLIENT_KEY')),
    },
  };
}

/** Where OTEL_EXPORTER_OTLP_ENDPOINT sends spans, in relation to the collector at `collectorUrl`. */
export function otlpEndpoint(collectorUrl: string): 'unset' | 'the same' | 'another' {
  const { value } = variablesOf('traces', process.env)('ENDPOINT');
  if (!value) return 'unset';
  const [theirs, ours] = [value, collectorUrl].map((url) =>
    URL.canParse(url) ? new URL(baseOf(url)).href : url,
  );
  return theirs === ours ? 'the same' : 'another';
}

function baseOf(url: string): string {
  return url.replace(/(?:\/v1\/traces)?\/*$/, '');
}

/** OTLP's other variables apply only where they cannot be meant for another back end, whose keys they would hold. */
function readCollectorDestination(url: string): Destination {
  const endpoint = otlpEndpoint(url);
  const env =
    endpoint === 'the same' || (endpoint === 'unset' && !otelVariablesAreTheirs()) ? process.env : {};
  // The address is that of the collector's HTTP port.
  const isJson = variablesOf('traces', env)('PROTOCOL').value?.toLowerCase() === 'http/json';
  const destination = destinationAt(
    'traces',
    { name: 'STORMGAUGE_COLLECTOR_URL', value: baseOf(url), isForSignal: false },
    { ...env, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: isJson ? 'http/json' : 'http/protobuf' },
  );
  const token = process.env.STORMGAUGE_INGEST_TOKEN?.trim();
  if (!token) return destination;
  validateHeaderValue('STORMGAUGE_INGEST_TOKEN', token);
  return { ...destination, headers: { ...destination.headers, authorization: `Bearer ${token}` } };
}

/**
 * Where the agent sends a signal first of all. Throws for settings that cannot be followed. `baseUrl` takes the
 * place of whichever variable sets the address.
 */
export function readDestination(signal: OtlpSignal, baseUrl?: string): Destination {
  const collectorUrl = signal === 'traces' && process.env.STORMGAUGE_COLLECTOR_URL?.trim();
  if (collectorUrl) return readCollectorDestination(baseUrl ?? collectorUrl);
  return readOtlpDestination(signal, baseUrl);
}

/** As `readDestination`, from OpenTelemetry's variables alone. */
export function readOtlpDestination(signal: OtlpSignal, baseUrl?: string): Destination {
  const endpoint = baseUrl
    ? { name: baseUrl, value: baseUrl, isForSignal: false }
    : variablesOf(signal, process.env)('ENDPOINT');
  return destinationAt(signal, endpoint, process.env);
}

/** Undefined, after a warning, for settings that cannot be followed: no other address is used in their place. */
export function destinationOf(signal: OtlpSignal, read = readDestination): Destination | undefined {
  try {
    return read(signal);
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
