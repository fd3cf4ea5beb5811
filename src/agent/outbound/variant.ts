// What tells a request from another to the same address. Only a digest of it is kept.
import { createHash } from 'node:crypto';

/** A request's headers or metadata, with names in any letter case. */
export type HeaderPairs = Iterable<readonly [name: string, value: unknown]>;

/** Clients write these afresh for each attempt: ids, clocks, signatures, counters and trace context. */
const PER_ATTEMPT = new RegExp(
  [
    /(?:req(?:uest)?|correlation|invocation|call|message|transaction)[-_]?(?:uu)?id/,
    /trace|baggage|datadog|newrelic|elastic-apm|telemetry|api-client|stormgauge|retry|attempt|timestamp/,
    /(?:^|[-_])(?:b3|span|uuid|date|time|timeout|deadline|start|sent|nonce|signature|hmac|dpop|try)(?:$|[-_])/,
    /^(?:content-length|connection|transfer-encoding|amz-sdk-request)$/,
  ]
    .map((part) => part.source)
    .join('|'),
);

/** Any other header may name a tenant, a page or an operation, and in doubt a request is new. */
export function lastingHeaders(headers: HeaderPairs): string[] {
  return Array.from(headers, ([name, value]) => [name.toLowerCase(), value] as const)
    .filter(([name]) => !PER_ATTEMPT.test(name))
    .map(([name, value]) => `${name}:${value instanceof Buffer ? value.toString('hex') : value}`)
    .sort();
}

export function headerTraits(headers: HeaderPairs): Record<string, string> {
  return Object.fromEntries(
    lastingHeaders(headers).map((line) => [line.slice(0, line.indexOf(':') + 1), line]),
  );
}

/** Stands for a call's arguments, so that a repeat is recognised without keeping them. Undefined if they cannot be read. */
export function digestOf(values: readonly unknown[]): string | undefined {
  const hash = createHash('sha256');
  try {
    for (const value of values) {
      const bytes = value instanceof Uint8Array ? value : (JSON.stringify(value, bigintAsText) ?? '');
      hash.update(`${bytes.length}:`).update(bytes);
    }
  } catch {
    return undefined;
  }
  return hash.digest('base64');
}

function bigintAsText(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value;
}
