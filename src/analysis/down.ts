/** The collector's one meaning of "down", for incidents and for control. */

/** If half of all attempts succeed, this many failures in a row happen by chance once in a thousand (2⁻¹⁰). */
const MIN_FAILURES = 10;
/** A dependency that serves more than one attempt in ten is still worth retrying. */
const MAX_SUCCESS_SHARE = 0.1;

export function isDown({ failures, successes }: { failures: number; successes: number }): boolean {
  return failures >= MIN_FAILURES && successes <= MAX_SUCCESS_SHARE * (failures + successes);
}
