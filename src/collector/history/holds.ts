/**
 * How holds would have ended. An agent under `observe` says only that it would have held a try. Once the trouble
 * has outlasted the hold, it says that it would deny. So a hold ends in denial if such a denial follows it in time.
 */
import { resolveSettings } from '../../policy/settings.js';
import { addTally, count, type Tally } from './tally.js';

const { hold } = resolveSettings();
/** The default `hold.max`, since spans do not carry the setting. */
const HOLD_MS = hold === 'off' ? 0 : hold.maxMs;
/** Short, so that holds just after a recovery are told apart from the denials just before it. */
const SLOT_MS = 100;
/** Traces settle out of order, and one with a span missing settles late. */
const REMEMBER_MS = 120_000;

interface Slot {
  /** What to add if this slot's holds end in denial. Null once they are known to. */
  ifDenied: Tally | null;
  notedAtMs: number;
}

export class Holds {
  private readonly slots = new Map<number, Slot>();
  private lastOutlasted = Number.NaN;

  noteHold(startMs: number, weight: number, costsCall: boolean, tally: Tally, nowMs: number): void {
    const outcome = this.slotAt(Math.floor(startMs / SLOT_MS), nowMs).ifDenied ?? tally;
    count(outcome, 'stopped', weight);
    if (costsCall) count(outcome, 'lost', weight);
  }

  noteOutlasted(startMs: number, tally: Tally, nowMs: number): void {
    const last = Math.floor(startMs / SLOT_MS) - 1;
    if (last === this.lastOutlasted) return;
    this.lastOutlasted = last;
    for (let at = last - Math.ceil(HOLD_MS / SLOT_MS); at <= last; at++) {
      const slot = this.slotAt(at, nowMs);
      if (slot.ifDenied) addTally(tally, slot.ifDenied);
      slot.ifDenied = null;
    }
  }

  expire(nowMs: number): void {
    for (const [at, { notedAtMs }] of this.slots) if (nowMs - notedAtMs > REMEMBER_MS) this.slots.delete(at);
  }

  private slotAt(at: number, nowMs: number): Slot {
    const slot = this.slots.get(at) ?? { ifDenied: {}, notedAtMs: nowMs };
    this.slots.set(at, slot);
    return slot;
  }
}
