/** The collector's one meaning of "down", for incidents and for control. */

/** If retries cure one call in two, this many failures in a row happen once in a thousand. */
const MIN_FAILURES = 10;
/** A dependency that serves more than one attempt in ten is still worth retrying. */
const MAX_SUCCESS_SHARE = 0.1;

export function isDown({ failures, successes }: { failures: number; successes: number }): boolean {
  return failures >= MIN_FAILURES && successes <= MAX_SUCCESS_SHARE * (failures + successes);
}
