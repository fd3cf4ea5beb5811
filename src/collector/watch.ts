/**
 * The collector's main loop. It settles the traces that are due, and four times a second takes a "look": a snapshot of
 * the recent activity, from which incidents are detected and control is moved on.
 */
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Activity } from '../analysis/activity.js';
import type { Analysis } from '../analysis/analysis.js';
import type { Span } from '../traces/span.js';
import type { CollectorClock } from './clock.js';
import { type Log, sparingly } from './log.js';
import type { Alerting } from './notify/alerting.js';
import { LOOK_EVERY_MS, type Loss, Observer } from './observer.js';

/**
 * With thousands of flows an evaluation is costly. The pause after it is this many times as long, which leaves most of
 * the time to ingest.
 */
const PAUSE_PER_LOOK = 4;
const MAX_PAUSE_MS = 2000;

export class Watch {
  activity: Activity;
  lastSpanAtMs: number | null = null;
  tickControl: (nowMs: number) => void = () => {};
  private readonly log: Log;
  private readonly observer: Observer;
  private readonly failingJobs = new Set<string>();
  private stopped = false;

  constructor(
    private readonly analysis: Analysis,
    private readonly alerting: Alerting,
    private readonly clock: CollectorClock,
    log: Log,
  ) {
    this.activity = analysis.activity(clock.nowMs());
    this.observer = new Observer(analysis);
    this.log = sparingly(log);
    void this.run();
  }

  /** False while a fault keeps the collector from counting or from alerting. */
  get working(): boolean {
    return !this.failingJobs.has('settling') && !this.failingJobs.has('detection');
  }

  ingest(spans: readonly Span[]): void {
    if (spans.length === 0) return;
    this.lastSpanAtMs = this.clock.nowMs();
    this.analysis.ingest(spans, this.lastSpanAtMs);
  }

  noteLoss(loss: Loss): void {
    this.observer.noteLoss(loss, this.clock.nowMs());
  }

  /** Why counts are partial at present, if they are. */
  losses(): Loss[] {
    return this.observer.losses(this.clock.nowMs());
  }

  /** Takes a last look, so that a storm in the final spans is still alerted. */
  stop(): void {
    this.stopped = true;
    this.guarded('detection', () => this.evaluate());
  }

  /** Each job has a turn of the event loop to itself, so that exports never wait long. */
  private async run(): Promise<void> {
    let lookAtMs = performance.now() + LOOK_EVERY_MS;
    while (!this.stopped) {
      const hasMore = this.guarded('settling', () => this.analysis.advance(this.clock.nowMs()));
      await nextTurn();
      const nowMs = performance.now();
      // While traces are waiting to be read, the evaluation is put off by up to half an interval. It costs less once
      // they have been read.
      if (nowMs >= lookAtMs + (hasMore ? LOOK_EVERY_MS / 2 : 0)) {
        this.guarded('detection', () => this.evaluate());
        const pauseMs = (performance.now() - nowMs) * PAUSE_PER_LOOK;
        lookAtMs = performance.now() + Math.min(Math.max(pauseMs, LOOK_EVERY_MS), MAX_PAUSE_MS);
        await nextTurn();
        if (!this.stopped) this.guarded('control', () => this.tickControl(this.clock.nowMs()));
        await nextTurn();
      } else if (!hasMore) await sleep(lookAtMs - nowMs, undefined, { ref: false });
    }
  }

  private evaluate(): void {
    const nowMs = this.clock.nowMs();
    const observation = this.observer.observe(nowMs);
    this.activity = observation.activity;
    this.alerting.evaluate(nowMs, observation);
  }

  private guarded<T>(job: string, work: () => T): T | undefined {
    try {
      this.failingJobs.delete(job);
      return work();
    } catch (error) {
      this.failingJobs.add(job);
      this.log.error({ error: (error as Error).stack }, `${job} failed`);
      return undefined;
    }
  }
}
