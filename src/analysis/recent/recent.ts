import type { Activity, Arrivals, Deployment, Flow, FlowSecond } from '../activity.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { CountedAttempt, CountedRequest, Counts } from '../counting/counted.js';
import type { GraphFlow } from '../graph/graph.js';
import type { Attempt } from '../reading/reading.js';
import { Deployments } from './deployments.js';
import { type EdgeFilter, FailureLog } from './failure-log.js';
import { RecentArrivals } from './recent-arrivals.js';
import { RecentFlows } from './recent-flows.js';
import { isCurrent } from './seconds.js';

/** The provisional view of the last few minutes. */
export class Recent implements Counts {
  readonly deployments = new Deployments();
  readonly arrivals = new RecentArrivals();
  readonly flows = new RecentFlows();
  readonly failures: FailureLog;

  constructor(isIgnored: EdgeFilter | null) {
    this.failures = new FailureLog(isIgnored);
  }

  countAttempt(attempt: CountedAttempt, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    if (!isCurrent(attempt.startMs, nowMs)) return;
    this.flows.count(attempt, sign, trace, nowMs);
    this.failures.countAttempt(attempt, sign, trace, nowMs);
  }

  countRequest(request: CountedRequest, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    if (!isCurrent(request.startMs, nowMs)) return;
    this.arrivals.count(request, sign, trace, nowMs);
    this.failures.countRequest(request, sign, trace);
  }

  noteFailingTrace(
    trace: TraceInfo,
    attempts: readonly Attempt[],
    flows: readonly GraphFlow[],
    nowMs: number,
  ): void {
    if (attempts.some(({ span }) => isCurrent(span.startMs, nowMs)))
      this.failures.noteFailingTrace(trace, attempts, flows, nowMs);
  }

  snapshot(nowMs: number): Activity {
    return new Snapshot(this, nowMs);
  }

  expire(nowMs: number): void {
    this.flows.expire(nowMs);
    this.arrivals.expire(nowMs);
    this.failures.expire(nowMs);
    this.deployments.expire(nowMs);
  }
}

/** Its lists are made when first read, since a look at a healthy estate needs none of them. */
class Snapshot implements Activity {
  private knownFlows: Flow[] | undefined;
  private knownArrivals: Arrivals[] | undefined;

  constructor(
    private readonly recent: Recent,
    private readonly nowMs: number,
  ) {}

  get flows(): Flow[] {
    this.knownFlows ??= this.recent.flows.snapshot(this.nowMs);
    return this.knownFlows;
  }

  get arrivals(): Arrivals[] {
    this.knownArrivals ??= this.recent.arrivals.snapshot(this.nowMs);
    return this.knownArrivals;
  }

  get deployments(): Deployment[] {
    return this.recent.deployments.snapshot();
  }

  get failures(): FailureLog {
    return this.recent.failures;
  }

  secondsOf(flow: GraphFlow): readonly FlowSecond[] {
    return this.recent.flows.secondsOf(flow);
  }

  deploymentsOf(services: Iterable<string>): Deployment[] {
    return this.recent.deployments.snapshot(services);
  }
}
