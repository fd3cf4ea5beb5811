/**
 * How holds would have ended. An agent under `observe` says only that it would have held a try. Once the trouble
 * has outlasted the hold, it says that it would deny. So a hold ends in denial if such a denial follows it in time.
 */
import { resolveSettings } from '../../policy/settings.js';
import { addTally, count, type Tally } from './tally.js';

const { hold } = resolveSettings();
/** The default `hold.max`, since spans do not carry the setting. */
const HOLD_SECONDS = hold === 'off' ? 0 : Math.ceil(hold.maxMs / 1000);
/** Traces settle out of order, and one with a span missing settles late. */
const REMEMBER_MS = 120_000;

interface Second {
  /** What to add if this second's holds end in denial. Null once they are known to. */
  ifDenied: Tally | null;
  notedAtMs: number;
}

export class Holds {
  private readonly seconds = new Map<number, Second>();

  noteHold(startMs: number, weight: number, costsCall: boolean, tally: Tally, nowMs: number): void {
    const outcome = this.secondAt(Math.floor(startMs / 1000), nowMs).ifDenied ?? tally;
    count(outcome, 'stopped', weight);
    if (costsCall) count(outcome, 'lost', weight);
  }

  noteOutlasted(startMs: number, tally: Tally, nowMs: number): void {
    const last = Math.floor(startMs / 1000);
    for (let at = last - HOLD_SECONDS; at <= last; at++) {
      const second = this.secondAt(at, nowMs);
      if (second.ifDenied) addTally(tally, second.ifDenied);
      second.ifDenied = null;
    }
  }

  expire(nowMs: number): void {
    for (const [at, { notedAtMs }] of this.seconds)
      if (nowMs - notedAtMs > REMEMBER_MS) this.seconds.delete(at);
  }

  private secondAt(at: number, nowMs: number): Second {
    const second = this.seconds.get(at) ?? { ifDenied: {}, notedAtMs: nowMs };
    this.seconds.set(at, second);
    return second;
  }
}
