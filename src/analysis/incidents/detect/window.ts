/** Measures a window of a fault's seconds: the load on the root cause, and the requests that fail because of it. */
import type { GraphFlow } from '../../graph/graph.js';
import { groupBy, maxOf, minOf, sumOf } from '../../lists.js';
import type { Endpoint } from '../../names/service.js';
import { type EntryFailures, Failures, type FlowFailures, totalOf } from '../../recent/failures.js';
import type { Total } from '../../recent/seconds.js';
import type { TrafficLog } from '../../recent/traffic-log.js';
import type { Fault } from './faults.js';
import { type Background, plus, type SymptomCounts } from './health.js';
import { estimateSampling, type Sampling } from './sampling.js';
import { leastShare } from './statistics.js';

/** A flow is hot if the lower bound on its share of failures is at least `share`, and `factor` × that of the others. */
const HOT = { share: 0.15, factor: 2 };

export interface Load {
  /** Attempts over what would be sent with no retries. Below 1 if agents deny first attempts too. */
  amplification: number;
  /** The same for the calls that no agent restrains. */
  unrestrained: number;
  tries: number;
  /** The tries that there would be with no retries. */
  ordinary: number;
  /** The tries that failed or were denied. */
  failed: number;
}

export interface Entry extends EntryFailures {
  endpoint: Endpoint;
  seen: Total;
}

export class FaultWindow {
  readonly failures = new Failures();
  /** The sum over the flows into the root cause. */
  readonly root: FlowFailures;
  /** The sum over all the fault's nodes. */
  readonly tally: SymptomCounts;
  readonly baseline: SymptomCounts | null;
  readonly sampling: Sampling;
  /**
   * The load on the hot flows (see `HOT`) if it is more amplified, and else on all flows. Otherwise the healthy routes
   * of a service would hide a storm on its one dead route.
   */
  readonly load: Load;
  /** The entries whose requests met the fault. */
  readonly entries: Entry[];
  /** Traces whose request failed, and denied tries, with those of the services upstream. */
  readonly fatalTraces: number;
  readonly denied: number;
  /** The share of the retries against this fault that succeed. */
  readonly recoveryShare: number;

  /** `assumes` says which estimate of sampling its counts are corrected by. */
  constructor(
    readonly fault: Fault,
    readonly log: TrafficLog,
    readonly background: Background,
    readonly first: number,
    readonly last: number,
    private readonly assumes: keyof Sampling,
  ) {
    const { failures } = this;
    const rowsOf = (services: Fault['nodes']) =>
      services.flatMap(({ log }) => log.failures.between(first, last));
    for (const row of rowsOf(fault.nodes)) failures.add(row);
    this.root = totalOf(failures.roots.values());
    const routes = new Set(failures.entries.keys());
    for (const { from } of [...failures.roots.keys(), ...failures.hops.keys()]) routes.add(from);
    const upstream = rowsOf(fault.upstream);
    this.fatalTraces = failures.traces.fatal + sumOf(upstream, (row) => failures.addUpstream(row, routes));
    const hops = totalOf(failures.hops.values());
    this.denied = this.root.denied + hops.denied;
    this.recoveryShare = Math.min(1, (this.root.recoveries + hops.recoveries) / Math.max(1, this.root.extra));

    this.tally = sumTallies(fault.nodes.map((node) => node.tally(first, last)));
    const baselines = fault.nodes.flatMap(({ episode }) => episode.baseline ?? []);
    this.baseline = baselines.length > 0 ? sumTallies(baselines) : null;
    const calls = { ...this.tally, failing: this.tally.failing - failures.traces.continued };
    this.sampling = estimateSampling(calls, this.baseline, background, this.root);
    this.load = this.worstLoad();
    this.entries = [...failures.entries].map(([endpoint, entry]) => {
      const seen = log.of(endpoint.service).entries.get(endpoint)?.volume.total(first, last);
      return { endpoint, ...entry, seen: seen ?? { all: 0, ok: 0 } };
    });
  }

  /** From the first failing attempt to the last, by any one caller's clock. */
  get durationMs(): number {
    const callers = groupBy([...this.failures.roots], ([flow]) => flow.from.service).values();
    const spanOf = (flows: [GraphFlow, FlowFailures][]) =>
      maxOf(flows, ([, { lastMs }]) => lastMs) - minOf(flows, ([, { firstMs }]) => firstMs);
    return Math.max(0, maxOf([...callers], spanOf));
  }

  /** The same fault over other seconds, with the sampling weight that makes its figures lower bounds. */
  forFigures(first: number, last: number): FaultWindow {
    return new FaultWindow(this.fault, this.log, this.background, first, last, 'most');
  }

  /** The share of the requests at these entries that fail because of the fault. */
  fatalShareAt(entries: Entry[]): number {
    const requests = this.corrected(entries.map(({ seen }) => seen));
    return Math.min(1, sumOf(entries, ({ fatal }) => fatal) / Math.max(1, requests));
  }

  triesOn(flows: GraphFlow[]): number {
    const totals = flows.flatMap(
      (flow) => this.log.flows.get(flow)?.volume.total(this.first, this.last) ?? [],
    );
    const slow = sumOf(flows, (flow) => this.failures.roots.get(flow)?.slow ?? 0);
    return this.corrected([...totals, { all: 0, ok: -slow }]);
  }

  /**
   * Estimates the real count before tail sampling: all seen + (weight − 1) × (successes seen + 1). The extra 1 allows
   * for a success that was not sampled, and is left out if nothing succeeds.
   */
  corrected(totals: Total[]): number {
    const seen = sumOf(totals, (total) => total.ok);
    const ok = Math.max(0, seen);
    const unseen = Math.min(1, ok + this.recoveryShare);
    return sumOf(totals, ({ all }) => all) + (this.sampling[this.assumes] - 1) * (ok + unseen);
  }

  private worstLoad(): Load {
    const { roots } = this.failures;
    const all = this.loadOn([
      ...new Set([...roots.keys(), ...this.fault.nodes.flatMap(({ log }) => [...log.flowsIn.keys()])]),
    ]);
    const isHot = ([flow, { traces, failures, denied }]: [GraphFlow, FlowFailures]) => {
      // A flow with no operation holds only the attempts whose inbound request has not ended. Those are mostly the
      // failing ones, so it would always look hot.
      if (flow.from.operation === '' && flow.from.service.traced) return false;
      const tries = this.triesOn([flow]);
      const rest = (all.failed - failures - denied) / Math.max(1, all.tries - tries);
      const share = leastShare(traces, Math.min(1, (failures + denied) / tries), 3);
      return share >= Math.max(HOT.share, HOT.factor * rest);
    };
    const hot = this.loadOn([...roots].filter(isHot).map(([flow]) => flow));
    return hot.amplification > Math.max(1, all.amplification) ? hot : all;
  }

  private loadOn(flows: GraphFlow[]): Load {
    const { failures, denied, deniedExtra, extra, restrainedExtra, restrainedOrdinary } = totalOf(
      flows.flatMap((flow) => this.failures.roots.get(flow) ?? []),
    );
    const tries = this.triesOn(flows);
    const ordinary = Math.max(1, tries - extra - deniedExtra);
    return {
      amplification: Math.max(0, ordinary + extra - (denied - deniedExtra)) / ordinary,
      unrestrained: 1 + (extra - restrainedExtra) / Math.max(1, ordinary - restrainedOrdinary),
      tries,
      ordinary,
      failed: failures + denied,
    };
  }
}

/** Adds the counts of several nodes. They cover the same time, so `seconds` is not added. */
function sumTallies(tallies: SymptomCounts[]): SymptomCounts {
  return { ...tallies.reduce((a, b) => plus(a, b)), seconds: maxOf(tallies, ({ seconds }) => seconds) };
}
