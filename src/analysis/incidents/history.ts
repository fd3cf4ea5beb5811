/** One flow's seconds, with when each was heard of: its recent window, and its spell of failure. */
import type { FlowSecond } from '../activity.js';
import { maxOf, minOf } from '../lists.js';
import type { Hearing } from './hearing.js';
import { failedTries, failureShare, type Tally, total } from './tally.js';

const WINDOW_MS = 5000;
/** How far the window stretches when traffic is sparse. */
export const LOOKBACK_MS = 30_000;
const ENOUGH_TRIES = 20;
const ENOUGH_FAILURES = 8;
export const FAILING_SECOND_SHARE = 0.15;
/** A longer pause between failing seconds parts one spell of failure from the next. */
const SPELL_GAP_SECONDS = 12;

/** One second's counts, and when the collector first and last saw them grow. */
export interface Tick {
  counts: FlowSecond;
  /** As of the last update. `counts` may be live. */
  tried: number;
  firstAtMs: number;
  lastAtMs: number;
}

export class History {
  /** Oldest first. */
  ticks: Tick[] = [];
  /** When anything last arrived. */
  heardAtMs = Number.NEGATIVE_INFINITY;
  /** The last few seconds that were heard of. */
  recent: Tally = total([]);
  recentTicks: Tick[] = [];
  private recentSeconds = 1;
  private knownSpell: Tick[] | undefined;

  update(seconds: readonly FlowSecond[], hearing: Hearing | undefined, nowMs: number): void {
    const known = this.ticks;
    const heard: Tick[] = [];
    let next = 0;
    this.ticks = seconds.map((counts) => {
      while ((known[next]?.counts.second ?? counts.second) < counts.second) next++;
      let tick = known[next];
      const tried = counts.attempts + counts.denied;
      if (tick?.counts.second !== counts.second) {
        const atMs = hearing?.atMs(counts.second) ?? nowMs;
        tick = { counts, tried, firstAtMs: atMs, lastAtMs: atMs };
      } else if (tried > tick.tried) tick.lastAtMs = hearing?.atMs(counts.second) ?? nowMs;
      tick.counts = counts;
      tick.tried = tried;
      if (tick.lastAtMs > nowMs - LOOKBACK_MS) heard.push(tick);
      return tick;
    });
    heard.reverse().sort((a, b) => b.lastAtMs - a.lastAtMs);
    this.heardAtMs = heard[0]?.lastAtMs ?? this.heardAtMs;
    this.knownSpell = undefined;
    this.measure(heard);
  }

  /** A count of the recent window, per second, so that windows of different lengths compare. */
  rate(count: (tally: Tally) => number): number {
    return count(this.recent) / this.recentSeconds;
  }

  /** The failing seconds of the latest spell of failure, oldest first. */
  spell(): Tick[] {
    this.knownSpell ??= this.findSpell();
    return this.knownSpell;
  }

  private findSpell(): Tick[] {
    const failing = this.ticks.filter((tick) => failureShare(tick.counts) >= FAILING_SECOND_SHARE);
    // The spell is the one last heard of, which under a fast clock need not be the last in order.
    const latestAtMs = maxOf(failing, (tick) => tick.lastAtMs);
    let start = failing.findLastIndex((tick) => tick.lastAtMs === latestAtMs);
    let end = start;
    const joins = (index: number) =>
      (failing[index + 1]?.counts.second ?? Number.NaN) - (failing[index]?.counts.second ?? Number.NaN) <=
      SPELL_GAP_SECONDS;
    while (joins(start - 1)) start--;
    while (joins(end)) end++;
    return failing.slice(Math.max(0, start), end + 1);
  }

  /** The counts of the current spell, or of the recent window if there is none. */
  sinceOnset(): Tally {
    const spell = this.spell();
    const current = spell.some((tick) => this.recentTicks.includes(tick));
    return current ? total(spell.map((tick) => tick.counts)) : this.recent;
  }

  /** What to add to this service's times to get the collector's: 0 unless export delay cannot explain the gap. */
  clockOffsetMs(): number {
    const lagMs = minOf(this.ticks, (tick) => tick.firstAtMs - tick.counts.second * 1000);
    return lagMs >= -1000 && lagMs <= 10_000 ? 0 : Math.round(lagMs / 1000 - 1) * 1000;
  }

  private measure(newestFirst: Tick[]): void {
    let tried = 0;
    let failed = 0;
    this.recentTicks = [];
    for (const tick of newestFirst) {
      const isEnough = tried >= ENOUGH_TRIES || failed >= ENOUGH_FAILURES;
      if (isEnough && tick.lastAtMs <= this.heardAtMs - WINDOW_MS) break;
      this.recentTicks.push(tick);
      tried += tick.tried;
      failed += failedTries(tick.counts);
    }
    this.recent = total(this.recentTicks.map((tick) => tick.counts));
    const oldestAtMs = this.recentTicks.at(-1)?.lastAtMs ?? this.heardAtMs;
    this.recentSeconds = Math.max(WINDOW_MS, this.heardAtMs - oldestAtMs || 0) / 1000;
  }
}
