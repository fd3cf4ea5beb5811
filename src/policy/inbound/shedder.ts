/** Decides whether the server has room for a request. */
import { AdaptiveLimit, type RequestEnding } from './adaptive-limit.js';
import { LoopBacklog } from './loop-backlog.js';

/** A request that lasts longer is a stream or a long poll, and gives up its slot. */
const LONGEST_SLOT_MS = 30_000;

export interface Slot {
  readonly route: string;
  readonly startMs: number;
}

export class Shedder {
  private readonly slots = new Set<Slot>();
  private readonly adaptive: AdaptiveLimit | undefined;
  private readonly backlog: LoopBacklog | undefined;
  private sweepAtMs = 0;

  constructor(
    private readonly setting: 'adaptive' | number,
    afterTurn: (act: () => void) => void,
  ) {
    if (setting !== 'adaptive') return;
    this.adaptive = new AdaptiveLimit();
    this.backlog = new LoopBacklog(afterTurn);
  }

  /** Infinite while an adaptive limit has seen no overload. */
  limit(nowMs: number): number {
    return this.adaptive?.limit(nowMs) ?? Number(this.setting);
  }

  waitedMs(nowMs: number): number {
    return this.backlog?.waitedMs(nowMs) ?? 0;
  }

  /** `share` is the part of the server's room that this request's priority may fill. */
  admit(route: string, share: number, isNewConnection: boolean, nowMs: number): Slot | undefined {
    if (nowMs >= this.sweepAtMs) this.sweep(nowMs);
    if (this.backlog?.admits(isNewConnection, share, nowMs) === false) return undefined;
    if (this.slots.size >= this.limit(nowMs) * share) {
      this.adaptive?.onRefused(nowMs);
      return undefined;
    }
    const slot = { route, startMs: nowMs };
    this.slots.add(slot);
    this.adaptive?.onAdmitted();
    return slot;
  }

  release(slot: Slot, ending: RequestEnding, nowMs: number): void {
    if (this.slots.delete(slot))
      this.adaptive?.onEnded(slot.route, slot.startMs, ending, this.slots.size, nowMs);
  }

  private sweep(nowMs: number): void {
    this.sweepAtMs = nowMs + 1000;
    for (const slot of this.slots) {
      if (nowMs - slot.startMs < LONGEST_SLOT_MS) return;
      this.slots.delete(slot);
    }
  }
}
