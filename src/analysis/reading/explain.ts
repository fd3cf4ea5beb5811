import { formatDuration } from '../../conventions/format.js';
import { hexOf } from '../../traces/ids.js';
import type { Marker, Result } from '../../traces/span.js';
import type { Retry } from '../results.js';
import type { RetryEvidence, SeenAttempt } from './reading.js';

const MARKED_BY: Record<Marker, string> = {
  none: 'its client',
  agent: 'the stormgauge agent',
  'resend-count': 'its resend count',
  envoy: 'Envoy',
  grpc: 'gRPC',
  sdk: "its SDK's attempt header",
  'delivery-count': "the queue's delivery count",
};

const OUTCOMES: Record<Result, string> = {
  ok: 'ended',
  redirect: 'was redirected',
  rejected: 'was rejected',
  throttled: 'was throttled',
  error: 'failed',
  unreachable: 'could not connect',
  abandoned: 'was given up on',
};

export function explainRetry(attempt: SeenAttempt, retry: RetryEvidence, traceId: string): Retry {
  return {
    traceId,
    spanId: hexOf(attempt.span.idHigh, attempt.span.idLow),
    attempt: retry.basis === 'redelivery' ? (attempt.above?.number ?? 2) : attempt.number,
    evidence: attempt.kind === 'delivery' ? deliveryEvidence(retry) : callEvidence(attempt, retry),
  };
}

function deliveryEvidence({ basis, waitMs }: RetryEvidence): string {
  const when = Number.isNaN(waitMs) ? '' : ` ${formatDuration(waitMs)} after the delivery before`;
  return basis === 'marker'
    ? `Marked as a redelivery by ${MARKED_BY['delivery-count']}${when && `,${when}`}.`
    : `The same message came again${when} failed.`;
}

function callEvidence(
  attempt: SeenAttempt,
  { basis, afterResult, afterStatus, waitMs }: RetryEvidence,
): string {
  const { previous } = attempt;
  const outcome = OUTCOMES[afterResult] + (afterStatus > 0 ? ` with status ${afterStatus}` : '');
  if (basis === 'other-trace')
    return `The same request ${outcome} shortly before, outside this inbound request, and such repeats seldom follow a success.`;
  if (basis === 'redelivery')
    return Number.isNaN(waitMs)
      ? 'It was made by a redelivered job, whose delivery before is not in these traces.'
      : `It was made by a redelivered job, ${formatDuration(waitMs)} after the same request ${outcome} in the delivery before.`;
  const marked = `Marked as a resend by ${MARKED_BY[attempt.marks.marker]}`;
  if (!previous) return `${marked}; the attempt before it is not in the trace.`;
  const when = Number.isNaN(waitMs) ? 'after' : `${formatDuration(waitMs)} after`;
  const after = `${when} span ${hexOf(previous.span.idHigh, previous.span.idLow)} ${outcome}`;
  if (basis === 'marker') return `${marked}, ${after}.`;
  if (attempt.seenAtCallee) return `The same request reached the server ${after}.`;
  const sameAddress = previous.span.peerHash === attempt.span.peerHash;
  return `The same request was sent ${sameAddress ? '' : 'to another instance '}${after}.`;
}
