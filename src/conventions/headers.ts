/** The headers by which hops cooperate. gRPC carries the downward ones as metadata. */
export const HEADER = {
  /** Down: the time that the caller will still wait, in whole milliseconds. */
  timeoutMs: 'stormgauge-timeout-ms',
  /** Down: `1` when this request is a retry or is made on behalf of one. */
  retry: 'stormgauge-retry',
  /** Up: `false` once retrying further down has stopped working. */
  shouldRetry: 'x-should-retry',
} as const;
