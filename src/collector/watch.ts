/** Gives the analysis its clock: settles what is due, and shows incidents the recent activity twice a second. */
import type { Activity } from '../analysis/activity.js';
import type { Analysis } from '../analysis/analysis.js';
import type { Span } from '../traces/span.js';
import { type Log, sparingly } from './log.js';
import type { Alerting } from './notify/alerting.js';

const TICK_MS = 500;
/** With thousands of flows a look is costly. It then comes less often, to leave most of the time to spans. */
const PAUSE_PER_LOOK = 4;
const MAX_PAUSE_MS = 2000;
/** How long a loss goes on skewing the counts that incidents and the map read. */
const PARTIAL_MS = 30_000;

/** `shedding`: exports were turned away. `evicting`: spans were let go before their time. */
export type Loss = 'shedding' | 'evicting';

export class Watch {
  activity: Activity = { flows: [], arrivals: [], deployments: [] };
  lastSpanAtMs: number | null = null;
  readonly #analysis: Analysis;
  readonly #alerting: Alerting;
  readonly #log: Log;
  readonly #timer = setInterval(() => this.#tick(), TICK_MS).unref();
  readonly #lostAtMs = new Map<Loss, number>();
  readonly #failing = new Set<string>();
  #settling: NodeJS.Immediate | undefined;
  #evictions = 0;
  #nextLookAtMs = 0;

  constructor(analysis: Analysis, alerting: Alerting, log: Log) {
    this.#analysis = analysis;
    this.#alerting = alerting;
    this.#log = sparingly(log);
  }

  /** False while a fault keeps the collector from counting or from alerting. */
  get working(): boolean {
    return this.#failing.size === 0;
  }

  ingest(spans: readonly Span[]): void {
    if (spans.length === 0) return;
    this.lastSpanAtMs = Date.now();
    this.#analysis.ingest(spans, this.lastSpanAtMs);
  }

  noteLoss(loss: Loss): void {
    this.#lostAtMs.set(loss, Date.now());
  }

  /** Why counts are partial at present, if they are. */
  losses(): Loss[] {
    return [...this.#lostAtMs].filter(([, atMs]) => Date.now() - atMs < PARTIAL_MS).map(([loss]) => loss);
  }

  /** Takes a last look, so that a storm in the final spans is still alerted. */
  stop(): void {
    clearInterval(this.#timer);
    clearImmediate(this.#settling);
    this.#guarded('detection', () => this.#evaluate());
  }

  #tick(): void {
    if (!this.#settling) this.#settle();
    const beganMs = performance.now();
    if (beganMs < this.#nextLookAtMs) return;
    this.#guarded('detection', () => this.#evaluate());
    const endedMs = performance.now();
    this.#nextLookAtMs = endedMs + Math.min(MAX_PAUSE_MS, (endedMs - beganMs) * PAUSE_PER_LOOK);
  }

  #settle(): void {
    this.#settling = undefined;
    this.#guarded('settling', () => {
      if (this.#analysis.advance(Date.now())) this.#settling = setImmediate(() => this.#settle());
    });
  }

  #evaluate(): void {
    const nowMs = Date.now();
    const evictions = this.#analysis.stats().limitHits.spans;
    if (evictions > this.#evictions) this.noteLoss('evicting');
    this.#evictions = evictions;
    this.activity = this.#analysis.activity(nowMs);
    this.#alerting.evaluate(nowMs, {
      activity: this.activity,
      exampleTrace: (traceId) => this.#analysis.exampleTrace(traceId),
      partial: this.losses().length > 0,
    });
  }

  #guarded(job: string, work: () => void): void {
    try {
      work();
      this.#failing.delete(job);
    } catch (error) {
      this.#failing.add(job);
      this.#log.error({ error: (error as Error).stack }, `${job} failed`);
    }
  }
}
