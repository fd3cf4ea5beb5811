/** What the collector has learned and keeps over a restart: evidence for `protect`, findings, their examples and chains. */
import type { Analysis } from '../../analysis/analysis.js';
import { edgeKey } from '../../analysis/edge.js';
import { bySeverityAndSize } from '../../analysis/findings/findings.js';
import { sumOf } from '../../analysis/lists.js';
import type { Chain, ExampleTrace, Finding } from '../../analysis/results.js';
import type { EvidencePeriod, ProtectionAnswer, ShownChain, ShownFinding } from '../api-types.js';
import { type Log, sparingly } from '../log.js';
import type { Collection } from '../store/collection.js';
import type { StoreSettings } from '../store/settings.js';
import type { Store } from '../store/store.js';
import type { EvidenceRecord, ProtectionEvidence } from './evidence.js';
import { protectionOver } from './protection.js';
import { Remembered } from './remembered.js';
import { PERIODS } from './tally.js';

const SAVE_EVERY_MS = 5000;
/**
 * On a large estate, findings are costly to work out. So the pause after a save is this many times as long as the save
 * took.
 */
const PAUSE_PER_SAVE = 100;
/** An example that no finding cites any more is kept this long, so that a link on an open page still works. */
const UNCITED_EXAMPLE_MS = 3_600_000;

interface HistoryOptions {
  analysis: Analysis;
  evidence: ProtectionEvidence;
  store: Store;
  settings: StoreSettings;
  log: Log;
  /** A record was dropped to keep within `store.historySize`. */
  onLimit(): void;
}

export class History {
  private readonly rememberedFindings: Remembered<Finding>;
  private readonly rememberedChains: Remembered<Chain>;
  private readonly examples: Collection<{ id: string; seenAtMs: number; trace: ExampleTrace }>;
  private readonly log: Log;
  private timer: NodeJS.Timeout | undefined;
  private analyseAtMs = 0;

  constructor(private readonly options: HistoryOptions) {
    const { store } = options;
    this.log = sparingly(options.log);
    this.examples = store.collection('examples');
    this.rememberedFindings = new Remembered<Finding>(store.collection('findings'), {
      idOf: ({ rule, caller, callee }) => JSON.stringify([rule, caller, callee]),
      edgesOf: (finding) => [finding],
      supersedes: () => true,
    });
    this.rememberedChains = new Remembered<Chain>(store.collection('chains'), {
      idOf: ({ path }) => JSON.stringify(path),
      edgesOf: ({ hops }) => hops,
      // A live chain replaces a remembered one only if its worst case is as high. Otherwise healthy traffic, which
      // shows the same path with no retries, would erase what an outage showed.
      supersedes: (live, remembered) => live.worstCase >= remembered.worstCase,
    });
  }

  start(): void {
    this.timer = setInterval(() => this.save(this.options.store.clock.nowMs()), SAVE_EVERY_MS).unref();
  }

  /** By severity, and then by size. A finding whose example could not be kept cites none. */
  findings(): Omit<ShownFinding, 'title'>[] {
    return this.rememberedFindings
      .merge(this.options.analysis.findings())
      .map((finding) =>
        finding.lastSeenAtMs === undefined || this.examples.get(finding.exampleTraceId)
          ? finding
          : { ...finding, exampleTraceId: '' },
      )
      .sort(bySeverityAndSize);
  }

  /** Ranked by worst case. */
  chains(): ShownChain[] {
    return this.rememberedChains
      .merge(this.options.analysis.chains())
      .sort((a, b) => b.worstCase - a.worstCase);
  }

  exampleTrace(traceId: string): ExampleTrace | undefined {
    return this.examples.get(traceId)?.trace;
  }

  /** The dependencies that have an entry in an agent's file, as spans have shown them. */
  configuredDependencies(): EvidenceRecord[] {
    return this.options.evidence.records.values().filter(({ isConfigured }) => isConfigured);
  }

  protection(period: EvidencePeriod, nowMs: number): ProtectionAnswer {
    const { evidence } = this.options;
    evidence.advance(nowMs);
    return protectionOver(period, evidence.records.values(), nowMs);
  }

  /** It never throws. With `saveAll`, nothing is put off until later. */
  save(nowMs: number, { saveAll = false } = {}): void {
    try {
      this.options.evidence.advance(nowMs, { saveAll });
      if (saveAll || nowMs >= this.analyseAtMs) this.rememberAnalysis(nowMs);
      this.prune(nowMs);
    } catch (error) {
      this.log.error({ error: (error as Error).stack }, 'saving findings and evidence failed');
    }
  }

  close(nowMs: number): void {
    clearInterval(this.timer);
    this.save(nowMs, { saveAll: true });
  }

  private rememberAnalysis(nowMs: number): void {
    const { analysis } = this.options;
    const beganMs = performance.now();
    const retries = new Map(analysis.edges().map((edge) => [edgeKey(edge), edge.attempts - edge.calls]));
    const retriesOn = (edge: { caller: string; callee: string }) => retries.get(edgeKey(edge)) ?? 0;
    const findings = analysis.findings();
    this.rememberedFindings.update(findings, retriesOn, nowMs);
    this.rememberedChains.update(analysis.chains(), retriesOn, nowMs);
    for (const { exampleTraceId: id } of findings) {
      const trace = id && !this.examples.get(id) && analysis.exampleTrace(id);
      if (trace) this.examples.put({ id, seenAtMs: nowMs, trace });
    }
    this.analyseAtMs = nowMs + Math.min((performance.now() - beganMs) * PAUSE_PER_SAVE, 60_000);
  }

  /** Over `historySize`, it drops uncited examples first, then cited ones, and then the oldest of the rest. */
  private prune(nowMs: number): void {
    const { evidence, settings, onLimit } = this.options;
    const fromMs = nowMs - Math.min(settings.retention, PERIODS.week.lengthMs);
    const others = [evidence.records, this.rememberedFindings.records, this.rememberedChains.records];
    for (const collection of others) collection.deleteWhere(({ seenAtMs }) => seenAtMs < fromMs);
    const cited = new Set(this.rememberedFindings.records.values().map(({ item }) => item.exampleTraceId));
    this.examples.deleteWhere(({ id, seenAtMs }) => !cited.has(id) && nowMs - seenAtMs > UNCITED_EXAMPLE_MS);

    const all = [this.examples, ...others];
    const isOver = () => sumOf(all, ({ bytes }) => bytes) > settings.historySize;
    if (!isOver()) return;
    const rank = (collection: object, id: string) =>
      collection !== this.examples ? 2 : Number(cited.has(id));
    const expendable = all
      .flatMap((collection) =>
        collection
          .values()
          .map(({ id, seenAtMs }) => ({ collection, id, seenAtMs, rank: rank(collection, id) })),
      )
      .sort((a, b) => a.rank - b.rank || a.seenAtMs - b.seenAtMs);
    for (const { collection, id, rank } of expendable) {
      if (!isOver()) return;
      collection.delete(id);
      if (rank > 0) onLimit();
    }
  }
}
