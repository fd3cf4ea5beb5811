/** What an operator may tune about incidents. Everything else adapts to the traffic. */
export interface Thresholds {
  /** The amplification on a failing callee from which there is a storm. */
  amplification: number;
  /** The share of an entry operation's requests that must fail for a storm to be critical. */
  userFailureShare: number;
  /** Distinct traces that must retry, so that one wild request opens nothing. */
  minTraces: number;
  /** How many times over failing arrivals must climb for a storm to be suspected. */
  arrivalGrowth: number;
  /** How long a storm that spares the users must last before it is a warning. */
  warningAfterMs: number;
  /**
   * How long the root cause must be well before its incident resolves. A fault that comes and goes lengthens it. With
   * the default, a fault with lulls of up to half a minute pages once.
   */
  resolveAfterMs: number;
  /** Edges that incidents do not see. `*` stands for any text. */
  ignore: readonly { caller: string; callee: string }[];
}

export const DEFAULT_THRESHOLDS: Thresholds = {
  amplification: 1.5,
  userFailureShare: 0.1,
  minTraces: 4,
  arrivalGrowth: 1.75,
  warningAfterMs: 10_000,
  resolveAfterMs: 35_000,
  ignore: [],
};

/** How long detection waits for late spans. Every service has reported by then, even at an SDK's default delay of 5 s. */
export const LATE_SECONDS = 6;

export function isIgnored(
  { ignore }: Pick<Thresholds, 'ignore'>,
  edge: { caller: string; callee: string },
): boolean {
  return ignore.some(({ caller, callee }) => matches(caller, edge.caller) && matches(callee, edge.callee));
}

function matches(pattern: string, name: string): boolean {
  const [head = '', ...rest] = pattern.toLowerCase().split('*');
  const text = name.toLowerCase();
  const tail = rest.pop();
  if (tail === undefined) return text === head;
  let position = text.startsWith(head) ? head.length : -1;
  for (const part of rest) {
    const found = position < 0 ? -1 : text.indexOf(part, position);
    position = found < 0 ? -1 : found + part.length;
  }
  return position >= 0 && text.slice(position).endsWith(tail);
}
