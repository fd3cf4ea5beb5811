/** What a span says outright about retrying: attempt numbers, waits, idempotency keys and what the agent decided. */
import { RETRY_MARKERS } from '../../conventions/outcomes.js';
import { applicationRetrier } from '../../conventions/retriers.js';
import { hashText } from '../hash.js';
import { memo, memoPair } from '../memo.js';
import type { Marker, Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft } from './draft.js';
import { printable } from './names.js';

const { aws, envoy, grpc, stainless } = RETRY_MARKERS;
const afterRetries = (value: string) => Number(value) + 1;

/** The most trustworthy first. */
const COUNTERS: { slot: number; source: Marker; attemptOf(value: string): number }[] = [
  { slot: SLOT.agentAttempt, source: 'agent', attemptOf: Number },
  { slot: SLOT.grpcRetries, source: grpc.source, attemptOf: grpc.attemptOf },
  { slot: SLOT.awsRequest, source: aws.source, attemptOf: aws.attemptOf },
  { slot: SLOT.stainlessRetries, source: stainless.source, attemptOf: stainless.attemptOf },
  { slot: SLOT.envoyRetries, source: 'envoy', attemptOf: afterRetries },
  { slot: SLOT.envoyAttempt, source: envoy.source, attemptOf: envoy.attemptOf },
  { slot: SLOT.resends, source: 'resend-count', attemptOf: afterRetries },
];

const INTERVENTIONS: { slot: number; intervention: Span['intervention'] }[] = [
  { slot: SLOT.denied, intervention: 'denied' },
  { slot: SLOT.refused, intervention: 'refused' },
  { slot: SLOT.wouldDeny, intervention: 'would-deny' },
  { slot: SLOT.wouldHold, intervention: 'would-hold' },
  { slot: SLOT.wouldRefuse, intervention: 'would-refuse' },
];

const retrierOf = memoPair((location, library) =>
  applicationRetrier(printable(location), printable(library)),
);

export function describeMarkers(draft: Draft, span: Span): void {
  for (const { slot, source, attemptOf } of COUNTERS) {
    // Applications also put `retry.count` on a span that wraps all the attempts, where it is a total.
    if (!draft.has(slot) || (slot === SLOT.envoyRetries && span.kind !== 'client')) continue;
    const count = draft.count(slot);
    const attempt = attemptOf(count >= 0 ? `${count}` : draft.text(slot));
    if (!(attempt >= 1)) continue;
    span.markedAttempt = Math.min(attempt, 2 ** 30) | 0;
    span.marker = source;
    break;
  }
  // Other tracers write a file and line too, of the function that they wrap.
  if (span.marker === 'agent' && (draft.has(SLOT.file) || draft.has(SLOT.retrier))) {
    const location = draft.has(SLOT.file) ? `${draft.text(SLOT.file)}:${draft.text(SLOT.line)}` : '';
    span.retrier = retrierOf(location, draft.text(SLOT.retrier));
  }
  span.retryAfterMs = retryAfterMs(draft);

  if (draft.has(SLOT.agentIdempotencyKey))
    span.idempotencyKey = draft.flag(SLOT.agentIdempotencyKey) ? 'present' : 'absent';
  else if (draft.has(SLOT.idempotencyKey)) span.idempotencyKey = 'present';
  // Each of these stays the same over a call's attempts, and differs between calls.
  const callId =
    draft.text(SLOT.idempotencyKey) || draft.text(SLOT.invocationId) || draft.text(SLOT.requestKey);
  if (callId) span.detailHash = hashText(callId, span.detailHash);
  // An SDK's own calls to a queue differ only in these.
  if (draft.has(SLOT.queueName))
    span.detailHash = hashText(
      draft.text(SLOT.messageId),
      hashText(draft.text(SLOT.queueName), span.detailHash),
    );

  if (draft.has(SLOT.agentMode)) span.mode = draft.text(SLOT.agentMode) === 'protect' ? 'protect' : 'observe';
  for (const { slot, intervention } of INTERVENTIONS) {
    if (!draft.flag(slot)) continue;
    span.intervention = intervention;
    span.reason = draft.text(slot);
    break;
  }
  if (draft.has(SLOT.heldMs))
    span.heldMs = Math.min(Math.max(0, draft.count(SLOT.heldMs)), Math.floor(span.endMs - span.startMs));
  else if (draft.has(SLOT.heldBeforeMs)) {
    // The span began after the hold. Moving its start back lets every held span be read alike.
    span.heldMs = Math.max(0, draft.count(SLOT.heldBeforeMs));
    span.startMs -= span.heldMs;
  }
  if (draft.has(SLOT.sdkRetries)) span.innerRetries = Math.max(0, draft.count(SLOT.sdkRetries));

  const traceState = draft.traceState || draft.text(SLOT.traceState);
  if (traceState) span.weight = weightOf(traceState);
}

function retryAfterMs(draft: Draft): number {
  if (draft.has(SLOT.retryAfterMs)) return Math.max(0, draft.count(SLOT.retryAfterMs));
  if (!draft.has(SLOT.retryAfter)) return 0;
  const seconds = draft.count(SLOT.retryAfter);
  if (seconds >= 0) return seconds * 1000;
  const date = /\w{3}, [\w :-]{1,30} GMT/.exec(draft.text(SLOT.retryAfter))?.[0] ?? '';
  return Math.max(0, Math.round(Date.parse(date) - draft.endMs)) || 0;
}

/** `ot=th:c` keeps the traces whose randomness is at least 0xc0…0, which is one in four. */
const weightOf = memo((traceState) => {
  const digits = /(?:^|,)\s{0,8}ot=(?:[^,;]*;){0,8}th:([\da-f]{1,14})\s{0,8}(?:[;,]|$)/.exec(traceState)?.[1];
  return digits ? 2 ** 56 / Number(2n ** 56n - BigInt(`0x${digits.padEnd(14, '0')}`)) : 1;
});
