/**
 * Which dependencies are down, judged from the calls of a whole fleet. It goes by when spans arrive, and not by
 * when attempts began: failures are often quicker than successes, so the newest second always looks worst.
 */
import type { Flow } from '../../analysis/activity.js';
import { isDown } from '../../analysis/down.js';
import { edgeKey } from '../../analysis/edge.js';
import { MAX_OUTAGE_MS } from '../../conventions/control/documents.js';

/** The failures must include this many first attempts, so that one request's retry loop is no outage. */
const MIN_CALLS = 5;
/**
 * An outage needs this long without a success, since one instance's batch of failures may arrive between the healthy
 * batches of the others.
 */
const MIN_WITHOUT_SUCCESS_MS = 1000;
/** With no failure for this long, nothing says that it is still down. */
const STALE_MS = 2 * MAX_OUTAGE_MS;
/** A late span for an older second says little about the present, so those seconds are not read. */
const SECONDS_READ = 30;

export interface Outage {
  caller: string;
  callee: string;
  sinceMs: number;
}

interface Counts {
  successes: number;
  failures: number;
  calls: number;
}

/** What has arrived since the last success. */
class FailureRun {
  failures = 0;
  calls = 0;
  beganAtMs = 0;
  failedAtMs = 0;

  add({ successes, failures, calls }: Counts, nowMs: number): void {
    if (successes > 0 || nowMs - this.failedAtMs > STALE_MS) this.failures = this.calls = 0;
    if (successes > 0) this.beganAtMs = nowMs;
    if (successes > 0 || failures === 0) return;
    if (this.failures === 0 && nowMs - this.beganAtMs > MIN_WITHOUT_SUCCESS_MS) this.beganAtMs = nowMs;
    this.failures += failures;
    this.calls += calls;
    this.failedAtMs = nowMs;
  }

  isOutage(nowMs: number): boolean {
    return (
      isDown({ failures: this.failures, successes: 0 }) &&
      this.calls >= MIN_CALLS &&
      nowMs - this.beganAtMs >= MIN_WITHOUT_SUCCESS_MS
    );
  }
}

interface EdgeState {
  readonly caller: string;
  readonly callee: string;
  readonly run: FailureRun;
  bySecond: Map<number, Counts>;
}

const blank = (): Counts => ({ successes: 0, failures: 0, calls: 0 });

export class OutageDetector {
  private edges = new Map<string, EdgeState>();
  private callees = new Map<string, FailureRun>();

  /** Reads what has arrived since the last time. */
  evaluate(flows: Flow[], nowMs: number): void {
    const edges = new Map<string, EdgeState>();
    const arrivedByCallee = new Map<string, Counts>();
    for (const [key, { caller, callee, bySecond }] of countsByEdge(flows)) {
      const edge = this.edges.get(key) ?? { caller, callee, run: new FailureRun(), bySecond };
      const arrived = increase(edge.bySecond, bySecond);
      edge.run.add(arrived, nowMs);
      edge.bySecond = bySecond;
      edges.set(key, edge);
      arrivedByCallee.set(callee, plus(arrivedByCallee.get(callee) ?? blank(), arrived));
    }
    const callees = new Map<string, FailureRun>();
    for (const [callee, arrived] of arrivedByCallee) {
      const run = this.callees.get(callee) ?? new FailureRun();
      run.add(arrived, nowMs);
      callees.set(callee, run);
    }
    this.edges = edges;
    this.callees = callees;
  }

  /** A success that an agent has told of, ahead of its span. */
  noteSuccess(edge: { caller: string; callee: string }, nowMs: number): void {
    for (const run of [this.edges.get(edgeKey(edge))?.run, this.callees.get(edge.callee)])
      run?.add({ ...blank(), successes: 1 }, nowMs);
  }

  /**
   * An edge is down on its own calls, since a partition or a wrong password may be one caller's alone, or when
   * the callee fails for all its callers together.
   */
  outages(nowMs: number): Outage[] {
    return [...this.edges.values()].flatMap(({ caller, callee, run }) => {
      const down = [run, this.callees.get(callee)].find((each) => each?.isOutage(nowMs));
      return down && run.failures > 0 ? { caller, callee, sinceMs: down.beganAtMs } : [];
    });
  }
}

function countsByEdge(flows: Flow[]) {
  const edges = new Map<string, Omit<EdgeState, 'run'>>();
  for (const { caller, callee, seconds } of flows) {
    const key = edgeKey({ caller, callee });
    const edge = edges.get(key) ?? { caller, callee, bySecond: new Map<number, Counts>() };
    edges.set(key, edge);
    for (const { second, attempts, retries, failures, refused } of seconds.slice(-SECONDS_READ)) {
      // A callee that turns a request away is alive.
      const failed = Math.max(0, failures - refused);
      const counts = { successes: attempts - failed, failures: failed, calls: attempts - retries };
      edge.bySecond.set(second, plus(edge.bySecond.get(second) ?? blank(), counts));
    }
  }
  return edges;
}

function increase(before: Map<number, Counts>, after: Map<number, Counts>): Counts {
  const total = blank();
  for (const [second, counts] of after)
    for (const name of ['successes', 'failures', 'calls'] as const) {
      const added = counts[name] - (before.get(second)?.[name] ?? 0);
      // Sampled spans have fractional weights, whose sums leave a remainder. A real span counts at least 1.
      if (added > 0.5) total[name] += added;
    }
  return total;
}

function plus(a: Counts, b: Counts): Counts {
  return {
    successes: a.successes + b.successes,
    failures: a.failures + b.failures,
    calls: a.calls + b.calls,
  };
}
