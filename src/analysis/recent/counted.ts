/** The bits of `Node.counted`: what a span has added to the provisional counts, so that a new verdict can take it back. */
export const COUNTED = {
  attempt: 1,
  retry: 2,
  extra: 4,
  failure: 8,
  abandoned: 16,
  denied: 32,
  wouldDeny: 64,
  refused: 128,
  /** The first retry of its trace on its flow. */
  retryingTrace: 256,
  arrival: 512,
  failedArrival: 1024,
} as const;

export const ARRIVAL_BITS = COUNTED.arrival | COUNTED.failedArrival;
