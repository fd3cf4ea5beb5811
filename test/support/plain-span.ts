/** The fields of an HTTP span that has no peer, marker or sampling weight, and that no agent touched. */
export const PLAIN_SPAN = {
  protocol: 'http',
  peer: '',
  peerService: '',
  queryHidden: false,
  queue: null,
  detailHash: 0,
  markedAttempt: 0,
  marker: 'none',
  innerRetries: 0,
  heldMs: 0,
  retryAfterMs: 0,
  weight: 1,
  idempotencyKey: 'unknown',
  intervention: 'none',
  reason: '',
  mode: 'none',
} as const;
