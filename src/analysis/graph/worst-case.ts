export interface HopPolicy {
  maxAttempts: number;
  /** It tells its callee which requests are retries, and makes no retry inside one. */
  cooperates: boolean;
}

/** The requests that reach the leaf for each one at the top, when the leaf is down. */
export function worstCase(hops: readonly HopPolicy[]): number {
  let ordinary = 1;
  let flagged = 0;
  for (const { maxAttempts, cooperates } of hops) {
    if (cooperates) flagged += ordinary * (maxAttempts - 1);
    else if (maxAttempts > 1) {
      ordinary = (ordinary + flagged) * maxAttempts;
      flagged = 0;
    }
    if (ordinary + flagged > Number.MAX_SAFE_INTEGER) return Number.MAX_SAFE_INTEGER;
  }
  return ordinary + flagged;
}

/** The hop whose retries, if removed, leave the lowest worst case. Of equals, the one furthest from the leaf. */
export function bestCut(hops: readonly HopPolicy[]): { index: number; worstCase: number } | null {
  let best = null;
  for (const [index, hop] of hops.entries()) {
    if (hop.maxAttempts === 1) continue;
    const left = worstCase(hops.with(index, { ...hop, maxAttempts: 1 }));
    if (!best || left < best.worstCase) best = { index, worstCase: left };
  }
  return best;
}
