/**
 * Which dependencies are down, judged from the calls of a whole fleet. It goes by when spans arrive, and not by
 * when attempts began: failures are often quicker than successes, so the newest second always looks worst.
 */
import type { Flow, FlowSecond } from '../../analysis/activity.js';
import { isDown } from '../../analysis/down.js';
import { edgeKey } from '../../analysis/edge.js';
import { groupBy, sumOf } from '../../analysis/lists.js';
import { MAX_OUTAGE_MS } from '../../conventions/control/documents.js';
import { byEdge } from './traffic.js';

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

/** What has arrived since the last evaluation. `calls` are first attempts. */
interface Counts {
  successes: number;
  failures: number;
  calls: number;
}

/** The failures that have arrived since the last success. */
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

export class OutageDetector {
  private edges = new Map<string, { flow: Flow; run: FailureRun }>();
  private callees = new Map<string, FailureRun>();

  /** Reads what has arrived since the last time. An edge that is not among `flows` is forgotten. */
  evaluate(flows: Flow[], nowMs: number): void {
    const edges = byEdge(flows, SECONDS_READ).map((flow) => {
      const known = this.edges.get(edgeKey(flow)) ?? { flow, run: new FailureRun() };
      const arrived = increase(known.flow.seconds, flow.seconds);
      known.run.add(arrived, nowMs);
      return { flow, run: known.run, arrived };
    });
    const callees = new Map<string, FailureRun>();
    for (const [callee, same] of groupBy(edges, ({ flow }) => flow.callee)) {
      const run = this.callees.get(callee) ?? new FailureRun();
      const total = (name: keyof Counts) => sumOf(same, ({ arrived }) => arrived[name]);
      run.add({ successes: total('successes'), failures: total('failures'), calls: total('calls') }, nowMs);
      callees.set(callee, run);
    }
    this.edges = new Map(edges.map((edge) => [edgeKey(edge.flow), edge]));
    this.callees = callees;
  }

  /** Takes a success that an agent has reported over OpAMP, ahead of its span. */
  noteSuccess(edge: { caller: string; callee: string }, nowMs: number): void {
    for (const run of [this.edges.get(edgeKey(edge))?.run, this.callees.get(edge.callee)])
      run?.add({ successes: 1, failures: 0, calls: 0 }, nowMs);
  }

  /**
   * An edge is down on its own calls, since a partition or a wrong password may be one caller's alone, or when
   * the callee fails for all its callers together.
   */
  outages(nowMs: number): Outage[] {
    return [...this.edges.values()].flatMap(({ flow: { caller, callee }, run }) => {
      const down = [run, this.callees.get(callee)].find((each) => each?.isOutage(nowMs));
      return down && run.failures > 0 ? { caller, callee, sinceMs: down.beganAtMs } : [];
    });
  }
}

function increase(before: FlowSecond[], after: FlowSecond[]): Counts {
  const earlier = new Map(before.map((counts) => [counts.second, counts]));
  const added = (count: (second: FlowSecond) => number) =>
    sumOf(after, (now) => {
      const then = earlier.get(now.second);
      const difference = count(now) - (then ? count(then) : 0);
      // Sampling weights are fractions, so sums have rounding errors. A real span adds at least 1.
      return difference > 0.5 ? difference : 0;
    });
  // A callee that refuses a request to shed load is alive, so a refusal counts as a success.
  const failed = ({ failures, refused }: FlowSecond) => Math.max(0, failures - refused);
  return {
    successes: added((second) => second.attempts - failed(second)),
    failures: added(failed),
    calls: added(({ attempts, retries }) => attempts - retries),
  };
}
