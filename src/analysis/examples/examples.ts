/** Chooses an example trace for each finding that might be raised, and keeps it after its spans are dropped. */

import type { TraceInfo } from '../buffer/span-buffer.js';
import type { AddedEvidence, Evidence, Example } from '../evidence/evidence.js';
import { rankOf } from '../evidence/sample.js';
import { EDGE_RULES } from '../findings/rules.js';
import type { Graph, GraphFlow } from '../graph/graph.js';
import type { Names } from '../names/names.js';
import type { Reading, SeenAttempt } from '../reading/reading.js';
import type { ExampleTrace } from '../results.js';
import { exampleOf } from './example-trace.js';

const ROWS_PER_EXAMPLE = 100;
/** About 40 MB. */
const MAX_ROWS = 150_000;
/** Someone may still have a link to an example that another has replaced. */
const GRACE_MS = 15 * 60_000;

interface Candidate {
  attempt: SeenAttempt;
  reading: Reading;
  trace: TraceInfo;
}

export class Examples {
  /** `shownAtMs` is when a finding last named it. */
  private readonly kept = new Map<string, { trace: ExampleTrace; shownAtMs: number }>();
  private rows = 0;
  private tidiedAtMs = -Infinity;

  /** Without `keepsRows`, as for files, only the ids are chosen. */
  constructor(
    private readonly graph: Graph,
    private readonly names: Names,
    private readonly keepsRows: boolean,
  ) {}

  find(traceId: string): ExampleTrace | null {
    return this.kept.get(traceId.toLowerCase())?.trace ?? null;
  }

  /** Notes that a finding has linked to this trace, so that it is kept for a while. Returns whether the link will work. */
  show(traceId: string, nowMs: number): boolean {
    const entry = this.kept.get(traceId);
    if (entry) entry.shownAtMs = nowMs;
    return entry !== undefined || !this.keepsRows;
  }

  /**
   * Offers a trace as the example of each rule that it shows. The lowest hash of a span id wins, so that the choice
   * does not depend on the order of arrival.
   */
  offerToRules(evidence: Evidence, added: AddedEvidence, candidate: Candidate, nowMs: number): void {
    const rank = rankOf(candidate.attempt.span);
    for (const rule of EDGE_RULES) {
      if (rank >= (evidence.examples.get(rule.name)?.rank ?? Infinity) || !rule.isExample(added)) continue;
      const example = this.keep(rank, candidate, nowMs);
      if (example) evidence.examples.set(rule.name, example);
    }
  }

  /** A flow's example is a call with the most attempts. */
  offerToFlow(flow: GraphFlow, candidate: Candidate, nowMs: number): void {
    const { attempt } = candidate;
    const attempts = attempt.number + attempt.unseenRetries;
    const rank = rankOf(attempt.span);
    const most = flow.maxAttempts.value;
    if (attempts < most || (flow.example?.attempts === most && rank >= flow.example.rank)) return;
    const example = this.keep(rank, candidate, nowMs);
    if (example) flow.example = { ...example, attempts };
  }

  /** Drops those that are no longer the example of anything. */
  expire(nowMs: number): void {
    this.tidiedAtMs = nowMs;
    const wanted = new Set<string | undefined>();
    for (const flow of this.graph.flows.values()) wanted.add(flow.example?.traceId);
    for (const { evidence, earlierEvidence } of this.graph.edges.values())
      for (const { traceId } of [
        ...evidence.examples.values(),
        ...(earlierEvidence?.examples.values() ?? []),
      ])
        wanted.add(traceId);
    for (const [traceId, { trace, shownAtMs }] of this.kept) {
      if (wanted.has(traceId) || nowMs - shownAtMs < GRACE_MS) continue;
      this.kept.delete(traceId);
      this.rows -= trace.rows.length;
    }
  }

  /** Keeps the trace as an example. Returns null if there is no room, and the earlier example then stays. */
  private keep(rank: number, { attempt, reading, trace }: Candidate, nowMs: number): Example | null {
    const example = { rank, traceId: trace.id };
    if (!this.keepsRows || this.kept.has(trace.id)) return example;
    if (this.rows >= MAX_ROWS && nowMs - this.tidiedAtMs >= 1000) this.expire(nowMs);
    if (this.rows >= MAX_ROWS) return null;
    const drawn = exampleOf(reading, {
      traceId: trace.id,
      maxRows: ROWS_PER_EXAMPLE,
      focus: attempt,
      calleeName: (site) => this.names.calleeName(site, nowMs),
    });
    this.kept.set(trace.id, { trace: drawn, shownAtMs: -Infinity });
    this.rows += drawn.rows.length;
    return example;
  }
}
