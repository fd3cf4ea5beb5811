import { hasJitter, timedRetries, waitsByAttempt } from '../evidence/waits.js';
import { median } from '../lists.js';
import type { EdgeProfile, WastedWork } from '../results.js';
import type { Graph, GraphEdge } from './graph.js';

export function profileOf({ caller, callee, evidence, maxAttempts }: GraphEdge): EdgeProfile {
  const { rates, abandonment } = evidence;
  const latencies = rates.successLatencies.seen > 0 ? rates.successLatencies : rates.failureLatencies;
  const waits = waitsByAttempt(timedRetries(evidence));
  return {
    caller,
    callee,
    callsPerSecond: rates.calls / Math.max(1, (rates.lastStartMs - rates.firstStartMs) / 1000),
    callsPerRequest: rates.calls / Math.max(1, rates.requests),
    failureShare: rates.failures / Math.max(1, rates.attempts),
    latencyMs: { p50: latencies.quantileMs(0.5), p99: latencies.quantileMs(0.99) },
    maxAttempts: maxAttempts.value,
    timeoutMs: abandonment.timeoutsMs.seen > 0 ? median(abandonment.timeoutsMs.items()) : null,
    backoffMs: waits.map(median),
    jitter: hasJitter(timedRetries(evidence)),
  };
}

/** Most first. */
export function wastedWorkOf(graph: Graph): WastedWork[] {
  const wasted: WastedWork[] = [];
  for (const { caller, callee, evidence, earlierEvidence } of graph.edges.values()) {
    const total = (key: 'requests' | 'workMs' | 'calls') =>
      Math.round(evidence.abandonment.wasted[key] + (earlierEvidence?.abandonment.wasted[key] ?? 0));
    const requests = total('requests');
    if (requests > 0)
      wasted.push({ caller, callee, requests, workMs: total('workMs'), calls: total('calls') });
  }
  return wasted.sort((a, b) => b.workMs - a.workMs);
}
