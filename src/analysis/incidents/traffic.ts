/** The flows and entries of an `Activity` as a graph that lasts from one evaluation to the next. */

import type { Activity, Arrivals, Flow, FlowSecond } from '../activity.js';
import { blankSecond } from '../activity.js';
import { groupBy } from '../lists.js';
import { servicesOfInterest } from './attention.js';
import { type Hearing, hear } from './hearing.js';
import { History } from './history.js';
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
  /** The rate of requests before they began to fail, and how long it was measured for, once that is known. */
  usualRate: { perSecond: number; seconds: number } | null;
}

export class Traffic {
  flows: FlowNode[] = [];
  entries: EntryNode[] = [];
  /** When each service was first seen to make a call. */
  callingSinceMs = new Map<string, number>();
  private callers = new Map<string, Hearing>();
  private doors = new Map<string, Hearing>();
  private byId = new Map<number, FlowNode>();
  private byCaller = new Map<string, FlowNode[]>();
  private byCallee = new Map<string, FlowNode[]>();
  private byService = new Map<string, EntryNode[]>();

  constructor(private readonly thresholds: Thresholds) {}

  update(activity: Activity, nowMs: number): void {
    const flows = activity.flows.filter((flow) => !isIgnored(this.thresholds, flow));
    const arrivals = activity.arrivals.filter(
      ({ service }) => !isIgnored(this.thresholds, { caller: '', callee: service }),
    );
    this.callingSinceMs = new Map(
      flows.map(({ caller }) => [caller, this.callingSinceMs.get(caller) ?? nowMs]),
    );
    const watched = servicesOfInterest({ flows, arrivals });
    this.updateFlows(
      flows.filter(({ caller }) => watched.has(caller)),
      nowMs,
    );
    this.updateEntries(
      arrivals.filter(({ service }) => watched.has(service)),
      nowMs,
    );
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

  private updateFlows(flows: Flow[], nowMs: number): void {
    this.callers = hear(
      this.callers,
      flows.map(({ caller, seconds, addedAtMs }) => ({ service: caller, seconds, addedAtMs })),
      nowMs,
    );
    this.flows = flows.map((flow) => {
      const node = this.byId.get(flow.id) ?? { flow, history: new History(), optional: false };
      node.flow = flow;
      node.history.update(flow.seconds, this.callers.get(flow.caller), nowMs);
      return node;
    });
  }

  private updateEntries(all: Arrivals[], nowMs: number): void {
    const counted = all.map((arrivals) => ({ arrivals, seconds: arrivals.seconds.map(asAttempts) }));
    this.doors = hear(
      this.doors,
      counted.map(({ arrivals, seconds }) => ({ ...arrivals, seconds })),
      nowMs,
    );
    const keyOf = ({ service, operation }: Arrivals) => `${service}\n${operation}`;
    const known = new Map(this.entries.map((entry) => [keyOf(entry.arrivals), entry]));
    this.entries = counted.map(({ arrivals, seconds }) => {
      const node = known.get(keyOf(arrivals)) ?? { arrivals, history: new History(), usualRate: null };
      node.arrivals = arrivals;
      node.history.update(seconds, this.doors.get(arrivals.service), nowMs);
      return node;
    });
  }
}

function asAttempts({ second, requests, failures }: Arrivals['seconds'][number]): FlowSecond {
  return { ...blankSecond(second), attempts: requests, failures };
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
