/**
 * How far a count is beyond chance, as a log-likelihood ratio (LLR): chance alone reaches an LLR of `x` less often than
 * once in e^x tests. The tests are one-sided, so fewer failures than usual give 0.
 */

/** `hits` among `trials`, where the trials are traces or seconds. */
export interface Frequency {
  hits: number;
  trials: number;
}

const logTerm = (count: number, expected: number) => (count > 0 ? count * Math.log(count / expected) : 0);

const isAbove = (now: Frequency, before: Frequency) => now.hits * before.trials > before.hits * now.trials;

/** The LLR of a share, against one that is known exactly. */
export function llrOfShare({ hits, trials }: Frequency, share: number): number {
  return hits > share * trials ? divergence({ hits, trials }, share) : 0;
}

/** The LLR of a count of events, against an expectation that is known exactly. */
export function llrOfCount(count: number, expected: number): number {
  return count > expected ? logTerm(count, expected) - count + expected : 0;
}

/** The LLR of one share against another, both counted: the G-test. */
export function llrBetweenShares(now: Frequency, before: Frequency): number {
  if (!isAbove(now, before)) return 0;
  const pooled = (now.hits + before.hits) / (now.trials + before.trials);
  return divergence(now, pooled) + divergence(before, pooled);
}

/** The same for two rates. */
export function llrBetweenRates(now: Frequency, before: Frequency): number {
  if (!isAbove(now, before)) return 0;
  const pooled = (now.hits + before.hits) / (now.trials + before.trials);
  return logTerm(now.hits, pooled * now.trials) + logTerm(before.hits, pooled * before.trials);
}

/** Wilson's lower bound, `z` standard deviations down, on a share that was measured with this many hits. */
export function leastShare(hits: number, share: number, z: number): number {
  if (hits <= 0 || share <= 0) return 0;
  const spread = (z * z * share) / hits;
  const margin = Math.sqrt(spread * share * (1 - share) + (spread * spread) / 4);
  return (share + spread / 2 - margin) / (1 + spread);
}

function divergence({ hits, trials }: Frequency, share: number): number {
  return logTerm(hits, trials * share) + logTerm(trials - hits, trials * (1 - share));
}
