/** The span attributes that the agent writes and the collector reads. */
export const ATTRIBUTE = {
  /** OpenTelemetry's own: absent on a first attempt, then 1, 2… */
  resendCount: 'http.request.resend_count',
  /** Which attempt of its call this client span is, from 1. Its presence shows that the agent made the span. */
  attempt: 'stormgauge.attempt',
  /** The name that the agent's file gives the dependency, if it gives one. */
  dependency: 'stormgauge.dependency',
  /** `observe` or `protect`. */
  mode: 'stormgauge.mode',
  /** `closed`, `half-open` or `open`, when the attempt was decided. */
  breakerState: 'stormgauge.breaker.state',
  /** Tokens in the retry budget, when the attempt was decided. */
  budgetTokens: 'stormgauge.budget.tokens',
  /** Time left before the deadline, on an attempt that has one. */
  deadlineRemainingMs: 'stormgauge.deadline.remaining_ms',
  /** A denial reason. The try never reached the network: it is load prevented, not an attempt. */
  denied: 'stormgauge.denied',
  /** A denial reason under `observe`. The attempt was made all the same. */
  wouldDeny: 'stormgauge.would_deny',
  /** How long the try waited in the caller. The span began before the wait, so the attempt began this much later. */
  heldMs: 'stormgauge.held_ms',
  /** The same, on a span that the application's instrumentation began only after the wait. */
  heldBeforeMs: 'stormgauge.held_before_ms',
  /** Under `observe`: the reason for which the try would have waited. It was sent at once all the same. */
  wouldHold: 'stormgauge.would_hold',
  /** On a consumer span: which delivery of its message this is, from 1. It may be a lower bound. */
  delivery: 'stormgauge.delivery',
  /** On a consumer span: the most deliveries that the queue will make. */
  deliveryLimit: 'stormgauge.delivery.limit',
  /** On writes: whether the request carried an idempotency key. */
  idempotencyKey: 'stormgauge.idempotency_key',
  /** The wait that the response asked for. */
  retryAfterMs: 'stormgauge.retry_after_ms',
  /** True when the caller gave up on the attempt, or, on a server span, hung up before the answer. */
  abandoned: 'stormgauge.abandoned',
  /** OpenTelemetry's own, on a repeat: where the application makes the call, relative to the application. */
  file: 'code.file.path',
  /** The line in that file. */
  line: 'code.line.number',
  /** On a repeat: the library that retries. Absent for the application's own loop. */
  retrier: 'stormgauge.retrier',
  /** On a server span: a hash of the idempotency key or the forwarded address, equal for a client's repeats. */
  requestKey: 'stormgauge.request_key',
  /** On a server span: the reason for which the server refused the request. */
  refused: 'stormgauge.refused',
  /** On a server span under `observe`: the reason for which it would have refused. */
  wouldRefuse: 'stormgauge.would_refuse',
} as const;
