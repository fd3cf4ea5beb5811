export interface HopPolicy {
  maxAttempts: number;
  /** It tells its callee which requests are retries, and makes no retry inside one. */
  cooperates?: boolean;
}

/** The requests that reach the leaf for each one at the top, when the leaf is down and hop `cut` does not retry. */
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

/** The hop whose retries, if removed, leave the lowest worst case. Of equals, the one furthest from the leaf. */
export function bestCut<Hop extends HopPolicy>(hops: readonly Hop[]): { hop: Hop; worstCase: number } | null {
  let best = null;
  for (const [index, hop] of hops.entries()) {
    if (hop.maxAttempts === 1) continue;
    const left = worstCase(hops, index);
    if (!best || left < best.worstCase) best = { hop, worstCase: left };
  }
  return best;
}
