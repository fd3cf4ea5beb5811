import type { Activity } from '../activity.js';
import type { CountedAttempt, CountedRequest, Counts } from '../counting/counted.js';
import type { TraceInfo } from '../held/held-traces.js';
import { Deployments } from './deployments.js';
import { RecentArrivals } from './recent-arrivals.js';
import { RecentFlows } from './recent-flows.js';

/** The provisional view of the last two minutes. */
export class Recent implements Counts {
  readonly deployments = new Deployments();
  private readonly arrivals = new RecentArrivals();
  private readonly flows = new RecentFlows();

  countAttempt(attempt: CountedAttempt, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    this.flows.count(attempt, sign, trace, nowMs);
  }

  countRequest(request: CountedRequest, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    this.arrivals.count(request, sign, trace, nowMs);
  }

  snapshot(nowMs: number): Activity {
    return {
      flows: this.flows.snapshot(nowMs),
      arrivals: this.arrivals.snapshot(nowMs),
      deployments: this.deployments.snapshot(),
    };
  }

  expire(nowMs: number): void {
    this.flows.expire(nowMs);
    this.arrivals.expire(nowMs);
    this.deployments.expire(nowMs);
  }
}
