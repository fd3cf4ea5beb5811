/** The fields of an HTTP span that has no peer, marker or sampling weight, and that no agent touched. */
export const PLAIN_SPAN = {
  protocol: 'http',
  peer: '',
  peerService: '',
  queryHidden: false,
  detailHash: 0,
  markedAttempt: 0,
  marker: 'none',
  retryAfterMs: 0,
  weight: 1,
  idempotencyKey: 'unknown',
  intervention: 'none',
  mode: 'none',
} as const;
