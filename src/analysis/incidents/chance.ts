/**
 * How far a count is beyond chance. A surprise is a log-likelihood ratio: chance alone reaches a surprise of `s`
 * less often than once in e^s tests. Fewer failures than usual are no surprise.
 */

/** `hits` among `trials`, where the trials are traces or seconds. */
export interface Sample {
  hits: number;
  trials: number;
}

const weighed = (count: number, expected: number) => (count > 0 ? count * Math.log(count / expected) : 0);

const isAbove = (now: Sample, before: Sample) => now.hits * before.trials > before.hits * now.trials;

/** Of a share, against one that is known exactly. */
export function surpriseOfShare({ hits, trials }: Sample, share: number): number {
  return hits > share * trials ? divergence({ hits, trials }, share) : 0;
}

/** Of a count of events, against an expectation that is known exactly. */
export function surpriseOfCount(count: number, expected: number): number {
  return count > expected ? weighed(count, expected) - count + expected : 0;
}

/** Of one share against another, both counted: the G-test. */
export function surpriseBetweenShares(now: Sample, before: Sample): number {
  if (!isAbove(now, before)) return 0;
  const pooled = (now.hits + before.hits) / (now.trials + before.trials);
  return divergence(now, pooled) + divergence(before, pooled);
}

/** The same for two rates. */
export function surpriseBetweenRates(now: Sample, before: Sample): number {
  if (!isAbove(now, before)) return 0;
  const pooled = (now.hits + before.hits) / (now.trials + before.trials);
  return weighed(now.hits, pooled * now.trials) + weighed(before.hits, pooled * before.trials);
}

/** The least that a share can well be, `z` standard deviations down: Wilson's bound. */
export function leastShare(hits: number, share: number, z: number): number {
  if (hits <= 0 || share <= 0) return 0;
  const spread = (z * z * share) / hits;
  const margin = Math.sqrt(spread * share * (1 - share) + (spread * spread) / 4);
  return (share + spread / 2 - margin) / (1 + spread);
}

function divergence({ hits, trials }: Sample, share: number): number {
  return weighed(hits, trials * share) + weighed(trials - hits, trials * (1 - share));
}
