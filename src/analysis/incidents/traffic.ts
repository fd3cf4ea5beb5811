/** The flows and entries of an `Activity` as a graph that lasts from one evaluation to the next. */
import type { Activity, Arrivals, Flow } from '../activity.js';
import { History } from './history.js';
import { groupBy, NOTHING } from './tally.js';
import { isIgnored, type Thresholds } from './thresholds.js';

export interface FlowNode {
  flow: Flow;
  readonly history: History;
  /** It was seen failing while its caller's requests succeeded, so it does not explain their failure. */
  optional: boolean;
}

/** Users' requests count as attempts in its history. */
export interface EntryNode {
  arrivals: Arrivals;
  readonly history: History;
  /** Requests a second before they began to fail, once that is known. */
  usualRate: number | null;
}

export class Traffic {
  flows: FlowNode[] = [];
  entries: EntryNode[] = [];
  private byId = new Map<number, FlowNode>();
  private byCaller = new Map<string, FlowNode[]>();
  private byCallee = new Map<string, FlowNode[]>();
  private byService = new Map<string, EntryNode[]>();

  constructor(private readonly thresholds: Thresholds) {}

  update(activity: Activity, nowMs: number): void {
    this.flows = activity.flows
      .filter((flow) => !isIgnored(this.thresholds, flow))
      .map((flow) => {
        const node = this.byId.get(flow.id) ?? { flow, history: new History(nowMs), optional: false };
        node.flow = flow;
        node.history.update(flow.seconds, nowMs);
        return node;
      });
    this.entries = activity.arrivals
      .filter(({ service }) => !isIgnored(this.thresholds, { caller: '', callee: service }))
      .map((arrivals) => {
        const known = this.entriesAt(arrivals.service).find(
          (entry) => entry.arrivals.operation === arrivals.operation,
        );
        const node = known ?? { arrivals, history: new History(nowMs), usualRate: null };
        node.arrivals = arrivals;
        node.history.update(
          arrivals.seconds.map(({ second, requests, failures }) => ({
            ...NOTHING,
            second,
            attempts: requests,
            failures,
          })),
          nowMs,
        );
        return node;
      });
    this.byId = new Map(this.flows.map((node) => [node.flow.id, node]));
    this.byCaller = groupBy(this.flows, (node) => node.flow.caller);
    this.byCallee = groupBy(this.flows, (node) => node.flow.callee);
    this.byService = groupBy(this.entries, (node) => node.arrivals.service);
  }

  into(callee: string): FlowNode[] {
    return this.byCallee.get(callee) ?? [];
  }

  entriesAt(service: string): EntryNode[] {
    return this.byService.get(service) ?? [];
  }

  below(node: FlowNode): FlowNode[] {
    return (this.byCaller.get(node.flow.callee) ?? []).filter((lower) => leadsTo(node, lower));
  }

  above(node: FlowNode): FlowNode[] {
    return this.into(node.flow.caller).filter((upper) => leadsTo(upper, node));
  }

  entriesOf({ flow }: FlowNode): EntryNode[] {
    return this.entriesAt(flow.caller).filter((entry) => serves(flow, entry));
  }

  flowsOf(entry: EntryNode): FlowNode[] {
    return (this.byCaller.get(entry.arrivals.service) ?? []).filter(({ flow }) => serves(flow, entry));
  }
}

/** While the spans that would link two flows are still open, the service that they share has to do. */
function leadsTo(upper: FlowNode, lower: FlowNode): boolean {
  if (upper === lower) return false;
  const { downstream, calleeOperation } = upper.flow;
  const { id, operation } = lower.flow;
  return operation === '' || operation === calleeOperation || downstream.includes(id) || isUnlinked(upper);
}

/** The callee's own spans come after the caller has given up, if at all. */
function isUnlinked({ flow, history }: FlowNode): boolean {
  return flow.downstream.length === 0 && history.recent.abandoned > 0;
}

function serves(flow: Flow, { arrivals }: EntryNode): boolean {
  return flow.operation === '' || flow.operation === arrivals.operation;
}
