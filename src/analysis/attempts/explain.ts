import { hexOf } from '../../traces/ids.js';
import type { Marker, Result } from '../../traces/span.js';
import type { Retry } from '../results.js';
import type { Node } from './node.js';

const MARKED_BY: Record<Marker, string> = {
  none: 'its client',
  agent: 'the stormgauge agent',
  'resend-count': 'its resend count',
  envoy: 'Envoy',
  grpc: 'gRPC',
  sdk: "its SDK's attempt header",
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

export function explainRetry(node: Node, traceId: string): Retry {
  return {
    traceId,
    spanId: hexOf(node.idHigh, node.idLow),
    attempt: node.attempt,
    evidence: evidenceFor(node),
  };
}

function evidenceFor(node: Node): string {
  const { previous } = node;
  const outcome =
    OUTCOMES[node.afterResult] + (node.afterStatus > 0 ? ` with status ${node.afterStatus}` : '');
  if (node.basis === 'other-trace')
    return `The same request ${outcome} shortly before, outside this inbound request, and such repeats seldom follow a success.`;
  const marked = `Marked as a resend by ${MARKED_BY[node.marker]}`;
  if (!previous) return `${marked}; the attempt before it is not in the trace.`;
  const when = Number.isNaN(node.waitMs) ? 'after' : `${Math.round(node.waitMs)} ms after`;
  const after = `${when} span ${hexOf(previous.idHigh, previous.idLow)} ${outcome}`;
  if (node.basis === 'marker') return `${marked}, ${after}.`;
  const where =
    node.role === 'entry'
      ? 'reached the server'
      : previous.peerHash === node.peerHash
        ? 'was sent'
        : 'was sent to another instance';
  return `The same request ${where} ${after}.`;
}
