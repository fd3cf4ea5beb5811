/** What a span says outright about retrying: attempt numbers, waits, idempotency keys and the agent's verdicts. */
import { hashText } from '../hash.js';
import { memo } from '../memo.js';
import type { Marker, Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft } from './draft.js';

/** The most trustworthy first. `first` is the value that the marker has on a first attempt. */
const COUNTERS: { slot: number; marker: Marker; first: 0 | 1 }[] = [
  { slot: SLOT.agentAttempt, marker: 'agent', first: 1 },
  { slot: SLOT.grpcRetries, marker: 'grpc', first: 0 },
  { slot: SLOT.awsRequest, marker: 'sdk', first: 1 },
  { slot: SLOT.stainlessRetries, marker: 'sdk', first: 0 },
  { slot: SLOT.envoyRetries, marker: 'envoy', first: 0 },
  { slot: SLOT.envoyAttempt, marker: 'envoy', first: 1 },
  { slot: SLOT.resends, marker: 'resend-count', first: 0 },
];

export function describeMarkers(draft: Draft, span: Span): void {
  for (const { slot, marker, first } of COUNTERS) {
    // Applications also put `retry.count` on a span that wraps all the attempts, where it is a total.
    if (!draft.has(slot) || (slot === SLOT.envoyRetries && span.kind !== 'client')) continue;
    const value =
      slot === SLOT.awsRequest ? Number(/attempt=(\d{1,6})/.exec(draft.text(slot))?.[1]) : draft.count(slot);
    if (!(value >= first)) continue;
    span.markedAttempt = value + 1 - first;
    span.marker = marker;
    break;
  }
  span.retryAfterMs = retryAfterMs(draft);

  if (draft.has(SLOT.agentIdempotencyKey))
    span.idempotencyKey = draft.flag(SLOT.agentIdempotencyKey) ? 'present' : 'absent';
  else if (draft.has(SLOT.idempotencyKey)) span.idempotencyKey = 'present';
  // Either one stays the same over a call's attempts, and differs between calls.
  const callId = draft.text(SLOT.idempotencyKey) || draft.text(SLOT.invocationId);
  if (callId) span.detailHash = hashText(callId, span.detailHash);

  if (draft.has(SLOT.agentMode)) span.mode = draft.text(SLOT.agentMode) === 'protect' ? 'protect' : 'observe';
  if (draft.flag(SLOT.denied)) span.intervention = 'denied';
  else if (draft.flag(SLOT.refused)) span.intervention = 'refused';
  else if (draft.flag(SLOT.wouldDeny)) span.intervention = 'would-deny';
  else if (draft.flag(SLOT.wouldRefuse)) span.intervention = 'would-refuse';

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
