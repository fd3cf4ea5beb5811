/**
 * The one statistical test behind all that is learned of a client: is one share clearly larger than another?
 * Each share is given its Wilson score interval, so a few observations prove little and many prove much.
 */

export interface Share {
  readonly count: number;
  readonly of: number;
}

/** About 95% confidence. */
const Z = 2;

/**
 * Whether the lower bound of `share` is above a fixed number, or above twice the upper bound of another share. At twice
 * the baseline, most of what `share` counts is not explained by the baseline.
 */
export function exceeds(share: Share, baseline: Share | number): boolean {
  return bound(share, -1) > (typeof baseline === 'number' ? baseline : 2 * bound(baseline, 1));
}

export function complement({ count, of }: Share): Share {
  return { count: of - count, of };
}

/** (k + z²/2 ± z·√(k(n − k)/n + z²/4)) / (n + z²) */
function bound({ count, of }: Share, side: 1 | -1): number {
  const variance = of > 0 ? (count * (of - count)) / of : 0;
  return (count + Z ** 2 / 2 + side * Z * Math.sqrt(variance + Z ** 2 / 4)) / (of + Z ** 2);
}
