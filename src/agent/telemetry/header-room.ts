// Servers and proxies refuse a request whose head is too large, and nothing tells a client where the limit is. Limits
// are round numbers, so the agent adds a header only if that does not take the head past one of them.

const KIB = 1024;
/**
 * The limits checked for the agent's own headers. They are small, so omitting them near 2 KiB too would cut many traces
 * for nothing.
 */
const COMMON_LIMITS = [4, 8, 16, 32, 60, 64].map((size) => size * KIB);
const LOWEST_LIMIT = 2 * KIB;
/** The limits checked for headers passed on from a caller, such as baggage, which may be of any size. */
const ANY_LIMITS = [LOWEST_LIMIT, ...COMMON_LIMITS];
/** For the headers that a client adds by itself, later: host, user agent, encodings, content length. */
const UNSEEN_BYTES = 320;
const FROM_CALLER = /^(?:baggage$|tracestate$|uberctx-)/;

type Headers = Record<string, string>;

const sizeOfHeader = (name: string, value: unknown) => name.length + String(value).length + ': \r\n'.length;

export function sizeOfHeaders(pairs: Iterable<readonly [string, unknown]>): number {
  let bytes = 0;
  for (const pair of pairs) bytes += sizeOfHeader(pair[0], pair[1]);
  return bytes;
}

/** Those of `added` that a request of `headBytes` has room for. Baggage goes first, then the trace state. */
export function withinHeaderLimits(added: Headers, headBytes: number): Headers | undefined {
  // Nearly every request is far below the lowest limit.
  let bytes = headBytes + UNSEEN_BYTES;
  for (const name in added) bytes += sizeOfHeader(name, added[name]);
  return bytes <= LOWEST_LIMIT ? added : thoseThatFit(added, headBytes);
}

function thoseThatFit(added: Headers, headBytes: number): Headers | undefined {
  const fits = (pairs: [string, string][], limits: number[]) => {
    const limit = limits.find((each) => each >= headBytes) ?? Number.POSITIVE_INFINITY;
    return headBytes + UNSEEN_BYTES + sizeOfHeaders(pairs) <= limit;
  };
  const all = Object.entries(added);
  if (fits(all, ANY_LIMITS)) return added;
  const own = all.filter(([name]) => !FROM_CALLER.test(name));
  const withState = [...own, ...all.filter(([name]) => name === 'tracestate')];
  if (fits(withState, ANY_LIMITS)) return Object.fromEntries(withState);
  return fits(own, COMMON_LIMITS) ? Object.fromEntries(own) : undefined;
}
