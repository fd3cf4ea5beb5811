export interface HopPolicy {
  maxAttempts: number;
  /** It tells its callee which requests are retries, and makes no retry inside one. */
  cooperates?: boolean;
}

/**
 * The requests that reach the leaf for each one at the top, when the leaf is down and hop `cut` does not retry.
 *
 * An ordinary hop multiplies all requests by its attempts. A cooperating hop retries only those that are not flagged as
 * retries, and flags its own, so such hops add: three of 4 attempts give 1 + 3 + 3 + 3 = 10, and not 64.
 */
export function worstCase(hops: readonly HopPolicy[], cut = -1): number {
  let ordinary = 1;
  let flagged = 0;
  for (let index = 0; index < hops.length; index++) {
    const { maxAttempts, cooperates } = hops[index] as HopPolicy;
    if (index === cut || maxAttempts === 1) continue;
    if (cooperates) flagged += ordinary * (maxAttempts - 1);
    else {
      ordinary = (ordinary + flagged) * maxAttempts;
      flagged = 0;
    }
  }
  return Math.min(ordinary + flagged, Number.MAX_SAFE_INTEGER);
}
