/** Measures some seconds of a fault: the load on the root cause, and the harm to requests. */
import type { GraphFlow } from '../graph/graph.js';
import { groupBy, maxOf, minOf, sumOf } from '../lists.js';
import type { Endpoint } from '../names/service.js';
import type { FailureLog } from '../recent/failure-log.js';
import { Failures, type FlowFailures, totalOf } from '../recent/failures.js';
import { leastShare } from './chance.js';
import type { Background } from './fault.js';
import type { Group } from './faults.js';
import { healthyWeightOf } from './sampling.js';

/** A flow is judged apart if it surely fails this often, and this many times more than the rest. */
const HOT = { share: 0.15, factor: 2 };

/** Successes that chance may have kept out of a sample. Where retries never succeed either, there are hardly any. */
const UNSEEN_SUCCESSES = { recovering: 1, down: 0.1 };
const RECOVERING_SHARE = 0.1;

export interface Load {
  /** Attempts over what would be sent with no retries. Below 1 if agents deny first attempts too. */
  amplification: number;
  /** The same for the calls that no agent restrains. */
  unrestrained: number;
  tries: number;
  /** The tries that there would be with no retries. */
  ordinary: number;
  failingShare: number;
}

export interface EntryHarm {
  endpoint: Endpoint;
  background: boolean;
  hurtTraces: number;
  hurt: number;
  /** All its requests, and those that succeeded. */
  seen: { all: number; ok: number };
}

export class Evidence {
  readonly failures = new Failures();
  /** The sum over the flows into the root cause. */
  readonly root: FlowFailures;
  /** How many healthy requests each one seen may stand for, beyond its stated weight. */
  readonly healthyWeight: number;
  /** That of the routes that suffer most, so that a dead one shows among healthy ones. */
  readonly load: Load;
  /** The entries whose requests met the fault. */
  readonly entries: EntryHarm[];
  /** Hurt traces and denied tries, with those of the echoes. */
  readonly hurtTraces: number;
  readonly denied: number;
  /** The share of the retries against this fault that succeed. */
  readonly recoveryShare: number;

  constructor(
    readonly group: Group,
    readonly log: FailureLog,
    readonly background: Background,
    readonly first: number,
    readonly last: number,
    /** It reaches up to now, so its newest traces are still growing. */
    readonly isYoung = true,
  ) {
    const { failures } = this;
    for (const row of group.root.log.failures.between(first, last)) failures.add(row);
    this.root = totalOf(failures.roots.values());
    const echoed = group.echoes.flatMap((echo) => echo.log.failures.between(first, last));
    for (const row of echoed) failures.addEcho(row);
    this.hurtTraces = failures.traces.hurt + sumOf(echoed, ({ traces }) => traces.hurt);
    this.denied = this.root.denied + sumOf(echoed, ({ roots }) => totalOf(roots.values()).denied);
    const recoveries = this.root.recoveries + totalOf(failures.hops.values()).recoveries;
    this.recoveryShare = Math.min(1, recoveries / Math.max(1, this.root.extra));
    this.healthyWeight = healthyWeightOf(group.root, failures, background, first, last);
    this.load = this.worstLoad();
    this.entries = [...failures.entries].map(([endpoint, entry]) => {
      const volume = log.of(endpoint.service).entries.get(endpoint)?.volume.total(first, last);
      return { endpoint, ...entry, seen: volume ?? { all: 0, ok: 0 } };
    });
  }

  get seconds(): number {
    return this.last - this.first + 1;
  }

  /** From the first failing attempt to the last, by any one caller's clock. */
  get durationMs(): number {
    const callers = groupBy([...this.failures.roots], ([flow]) => flow.from.service).values();
    const spanOf = (flows: [GraphFlow, FlowFailures][]) =>
      maxOf(flows, ([, { lastMs }]) => lastMs) - minOf(flows, ([, { firstMs }]) => firstMs);
    return Math.max(0, maxOf([...callers], spanOf));
  }

  /** The share of the requests at these entries that fail of it. */
  hurtShareAt(entries: EntryHarm[]): number {
    const seen = { all: sumOf(entries, ({ seen }) => seen.all), ok: sumOf(entries, ({ seen }) => seen.ok) };
    return Math.min(1, sumOf(entries, ({ hurt }) => hurt) / Math.max(1, this.corrected(seen)));
  }

  /** The tries on these flows. */
  triesOn(flows: GraphFlow[]): number {
    const totals = flows.map((flow) =>
      this.log.of(flow.to.service).flowsIn.get(flow)?.total(this.first, this.last),
    );
    const slow = sumOf(flows, (flow) => this.failures.roots.get(flow)?.slow ?? 0);
    const ok = Math.max(0, sumOf(totals, (total) => total?.ok ?? 0) - slow);
    return this.corrected({ all: sumOf(totals, (total) => total?.all ?? 0), ok });
  }

  /** With the healthy traffic that a sampler may have left out. */
  corrected(volume: { all: number; ok: number }): number {
    const isRecovering = this.recoveryShare >= RECOVERING_SHARE;
    const unseen = isRecovering ? UNSEEN_SUCCESSES.recovering : UNSEEN_SUCCESSES.down;
    return volume.all + (this.healthyWeight - 1) * (volume.ok + unseen);
  }

  private worstLoad(): Load {
    const { roots } = this.failures;
    const all = this.loadOn([...this.group.root.log.flowsIn.keys()]);
    const failed = this.root.failures + this.root.denied;
    const isHot = ([flow, { traces, failures, denied }]: [GraphFlow, FlowFailures]) => {
      // Without its operation, a flow holds only the requests that have yet to end.
      if (flow.from.operation === '' && flow.from.service.traced) return false;
      const tries = this.triesOn([flow]);
      const rest = (failed - failures - denied) / Math.max(1, all.tries - tries);
      const share = leastShare(traces, Math.min(1, (failures + denied) / tries), 3);
      return share >= Math.max(HOT.share, HOT.factor * rest);
    };
    const hot = [...roots].filter(isHot);
    const worst = hot.length > 0 ? this.loadOn(hot.map(([flow]) => flow)) : all;
    return worst.amplification > all.amplification ? worst : all;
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
      failingShare: Math.min(1, (failures + denied) / (tries || 1)),
    };
  }
}
