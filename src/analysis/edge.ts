/** What holds for an edge, whether its counts are settled or provisional. */

/** Its load over the load with no retries anywhere above. Null with no ordinary attempt. */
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
