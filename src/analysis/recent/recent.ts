import type { Activity } from '../activity.js';
import type { Tree } from '../attempts/tree.js';
import type { Graph } from '../graph/graph.js';
import { Deployments } from './deployments.js';
import { RecentArrivals } from './recent-arrivals.js';
import { RecentFlows } from './recent-flows.js';

/** The provisional view of the last two minutes. */
export class Recent {
  readonly deployments = new Deployments();
  private readonly arrivals = new RecentArrivals();
  private readonly flows: RecentFlows;

  constructor(graph: Graph) {
    this.flows = new RecentFlows(graph);
  }

  update(tree: Tree, nowMs: number): void {
    this.flows.update(tree, nowMs);
    this.arrivals.update(tree, nowMs);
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
