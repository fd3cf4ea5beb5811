/** The one path by which a trace changes any count: read it, learn from it, and count what is new. */

import type { SpanBuffer } from '../buffer/span-buffer.js';
import { AttemptHistory } from '../clients/history.js';
import type { Graph, GraphFlow } from '../graph/graph.js';
import type { Names } from '../names/names.js';
import { type Histories, readTrace } from '../reading/read-trace.js';
import type { Reading, SeenAttempt } from '../reading/reading.js';
import { learnFrom } from './learn.js';
import type { ProvisionalCounts } from './provisional.js';
import type { Settlement } from './settlement.js';

/** The entries of each history, at up to 300 bytes each. */
const MAX_HISTORY = { live: 100_000, offline: 1_000_000 };
/** SQS may hide a message for this long. */
const DELIVERIES_KEPT_MS = 12 * 3_600_000;
const REQUESTS_KEPT_MS = 120_000;

export class Counter {
  private readonly histories: Histories;
  /** By site id, the flow of the site's last attempt, which is mostly that of its next. */
  private readonly latestFlows: (GraphFlow | undefined)[] = [];

  /** `provisional` is null when files are analysed, since only live detection needs it. */
  constructor(
    private readonly buffer: SpanBuffer,
    private readonly names: Names,
    private readonly graph: Graph,
    private readonly settlement: Settlement,
    private readonly provisional: ProvisionalCounts | null,
  ) {
    const size = provisional ? MAX_HISTORY.live : MAX_HISTORY.offline;
    this.histories = {
      deliveries: new AttemptHistory(size, DELIVERIES_KEPT_MS),
      requests: new AttemptHistory(size, REQUESTS_KEPT_MS),
    };
  }

  /** Reads a trace without counting it or learning from it. */
  inspect(trace: number, nowMs: number): Reading {
    return readTrace(this.buffer.spansOf(trace), this.histories, false, nowMs);
  }

  /**
   * Reads a trace and updates the counts. With `settling`, no more spans are expected. Returns true if no span's parent
   * is missing.
   */
  count(trace: number, settling: boolean, nowMs: number): boolean {
    const hasGrown = this.buffer.hasUnread(trace);
    const reading = this.readAndLearn(trace, settling, nowMs);
    const flows = this.flowsOf(reading.attempts, nowMs);
    const info = this.buffer.infoOf(trace);
    this.provisional?.update(reading, flows, info, hasGrown, nowMs);
    if (settling) this.settlement.add(reading, flows, info, nowMs);
    return reading.missingParents === 0;
  }

  /** Learns from traces before any is counted, since one can name the callee of another or hold its retry. */
  learnFromAll(forEachTrace: (visit: (trace: number) => void) => void, nowMs: number): void {
    const learn = (trace: number) => this.readAndLearn(trace, true, nowMs);
    forEachTrace(learn);
    // A site records its requests only from its first loose one on. A second pass records those that came before it.
    if (this.names.hasLooseClients) forEachTrace(learn);
  }

  expire(nowMs: number): void {
    this.latestFlows.length = 0;
    this.histories.deliveries.expire(nowMs);
    this.histories.requests.expire(nowMs);
  }

  private readAndLearn(trace: number, complete: boolean, nowMs: number): Reading {
    const { buffer, histories } = this;
    const reading = readTrace(buffer.spansOf(trace), histories, complete, nowMs);
    buffer.markRead(trace, reading.duplicates);
    // If the trace has just named a callee, a second reading can give that name to its attempts with no server span.
    if (!learnFrom(reading, histories, nowMs) || reading.attempts.every(({ to }) => to)) return reading;
    return readTrace(buffer.spansOf(trace), histories, complete, nowMs);
  }

  private flowsOf(attempts: readonly SeenAttempt[], nowMs: number): GraphFlow[] {
    const { names, graph, latestFlows } = this;
    const flows: GraphFlow[] = [];
    for (const attempt of attempts) {
      const { site } = attempt;
      const from = attempt.from ?? names.services.untracedCaller;
      const to = attempt.to ?? names.statedCalleeOf(site);
      let flow = latestFlows[site.id];
      if (flow?.from !== from || flow.to !== to) {
        flow = graph.flow(from, to);
        latestFlows[site.id] = flow;
      }
      flow.usedAtMs = flow.edge.usedAtMs = nowMs;
      flows.push(flow);
    }
    return flows;
  }
}
