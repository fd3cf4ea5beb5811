/** What holds for an edge, whether its counts are settled or provisional. */

/** attempts / (attempts − extra attempts): its load, to that with no retries here or above. Null if all are extra. */
export function amplification({
  attempts,
  extraAttempts,
}: {
  attempts: number;
  extraAttempts: number;
}): number | null {
  return attempts > extraAttempts ? attempts / (attempts - extraAttempts) : null;
}

/** Differs for any two edges, whatever their names hold. */
export function edgeKey({ caller, callee }: { caller: string; callee: string }): string {
  return `${caller.length}:${caller}${callee}`;
}
