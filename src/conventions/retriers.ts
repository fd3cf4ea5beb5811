/** Who makes a retry, and which setting governs it. The agent names the library, and the collector words the advice. */
import { counted } from './format.js';

/** Plain data, since findings and incidents store it. */
export interface Retrier {
  /** `proxy`: the caller made one attempt and the callee got several. `outside`: a client that is not traced. */
  readonly by: 'application' | 'proxy' | 'outside';
  /** The application's call, as `src/stock.ts:12`, or empty. */
  readonly location: string;
  /** Empty for the application's own loop. */
  readonly library: string;
  /** The library's setting that governs its retries, or empty. */
  readonly setting: string;
  /** On a proxy, when the caller has no agent: its client library may be retrying below its tracing instead. */
  readonly unconfirmed?: true;
}

interface Library {
  /** Matches the path of a file that retries, from the package's name on. */
  readonly files: RegExp;
  readonly setting: string;
  /** The setting's value for this many attempts in all. */
  value(attempts: number): number;
  /** How to get growing, random waits. Absent if the library always waits that way. */
  readonly backoff?: string;
  /** It retries by calling a function of the application's again, and sends nothing itself. */
  readonly callsApplication?: true;
}

const retries = (attempts: number) => attempts - 1;
const attempts = (count: number) => count;
const RANDOMIZE = 'set `minTimeout` to 100, `factor` to 2 and `randomize` to true';

/** The agent's own retries. */
export const OWN_RETRIER = 'stormgauge';

/** By the name that `stormgauge.retrier` gives. */
const LIBRARIES = new Map<string, Library>(
  Object.entries({
    got: {
      files: /^got\//,
      setting: 'retry.limit',
      value: retries,
      backoff: 'remove `retry.calculateDelay` and `retry.backoffLimit`, and set `retry.noise` to 1000',
    },
    ky: {
      files: /^ky\//,
      setting: 'retry.limit',
      value: retries,
      backoff: 'remove `retry.delay`, and set `retry.jitter` to true',
    },
    'axios-retry': {
      files: /^axios-retry\//,
      setting: 'retries',
      value: retries,
      backoff: 'set `retryDelay` to `axiosRetry.exponentialDelay`',
    },
    'p-retry': {
      files: /^p-retry\//,
      setting: 'retries',
      value: retries,
      backoff: RANDOMIZE,
      callsApplication: true,
    },
    'async-retry': {
      files: /^async-retry\//,
      setting: 'retries',
      value: retries,
      backoff: RANDOMIZE,
      callsApplication: true,
    },
    cockatiel: {
      files: /^cockatiel\/.*RetryPolicy/,
      setting: 'maxAttempts',
      value: retries,
      backoff: 'set `backoff` to `new ExponentialBackoff()`',
      callsApplication: true,
    },
    undici: {
      files: /^undici\/.*retry/,
      setting: 'maxRetries',
      value: retries,
      backoff: 'pass a `retry` function that waits a random time',
    },
    'aws-sdk': { files: /^@(aws-sdk|smithy)\//, setting: 'maxAttempts', value: attempts },
    openai: { files: /^openai\//, setting: 'maxRetries', value: retries },
    '@anthropic-ai/sdk': { files: /^@anthropic-ai\//, setting: 'maxRetries', value: retries },
    stripe: { files: /^stripe\//, setting: 'maxNetworkRetries', value: retries },
    '@elastic/elasticsearch': {
      files: /^@elastic\/(elasticsearch|transport)\//,
      setting: 'maxRetries',
      value: retries,
    },
    // Its pool has no limit on attempts: it connects again at this interval until the query times out.
    knex: { files: /^(knex|tarn)\//, setting: 'pool.createRetryIntervalMillis', value: () => 2000 },
    // gRPC refuses a policy of one attempt.
    '@grpc/grpc-js': {
      files: /^@grpc\/grpc-js\//,
      setting: 'retryPolicy.maxAttempts',
      value: (count) => Math.max(2, count),
      backoff: 'set `retryPolicy.initialBackoff` to 0.1s and `retryPolicy.backoffMultiplier` to 2',
    },
    [OWN_RETRIER]: { files: /^$/, setting: 'retry.attempts', value: attempts },
  } satisfies Record<string, Library>),
);

/** The library known to retry that a file belongs to. `file` begins with its package's name. */
export function retryingLibraryOf(file: string): string | undefined {
  for (const [name, { files }] of LIBRARIES) if (files.test(file)) return name;
  return undefined;
}

export function callsApplication(library: string): boolean {
  return LIBRARIES.get(library)?.callsApplication === true;
}

export function applicationRetrier(location: string, library: string): Retrier {
  return { by: 'application', location, library, setting: LIBRARIES.get(library)?.setting ?? '' };
}

export const PROXY: Retrier = { by: 'proxy', location: '', library: '', setting: '' };
export const PROXY_OR_CLIENT: Retrier = { ...PROXY, unconfirmed: true };
export const OUTSIDE: Retrier = { ...PROXY, by: 'outside' };

/** The subject of a sentence, such as `got at src/stock.ts:12`. */
export function retrierText({ by, location, library, unconfirmed }: Retrier): string {
  if (by === 'outside') return 'clients outside the traces';
  if (by === 'proxy') return unconfirmed ? 'a proxy, a mesh or the client library' : 'a proxy or mesh';
  return `${library || 'the code'}${location && ` at ${location}`}`;
}

/** How to make at most this many attempts in all, as the end of a sentence. */
export function retryAdvice(retrier: Retrier, count: number): string {
  const most = counted(count, 'attempt');
  if (retrier.by === 'outside')
    return `answer outside clients with \`Retry-After\`, and limit them to ${most} with growing waits`;
  if (retrier.by === 'proxy') {
    const settings = `nginx: \`proxy_next_upstream_tries ${count}\`; Istio: \`retries.attempts: ${count - 1}\`; Envoy: \`num_retries: ${count - 1}\``;
    const otherwise = retrier.unconfirmed ? ", or the caller's client library if there is none" : '';
    return `limit the proxy or mesh on this hop to ${most} (${settings})${otherwise}`;
  }
  const { location, library } = retrier;
  const known = LIBRARIES.get(library);
  if (!known) return `limit ${retrierText(retrier)} to ${most}`;
  return `set ${library}'s \`${known.setting}\` to ${known.value(count)}${location && ` for the call at ${location}`}`;
}

/** How to get growing, random waits from a library, as the end of a sentence. */
export function backoffAdvice({ library }: Retrier): string | undefined {
  return LIBRARIES.get(library)?.backoff;
}
