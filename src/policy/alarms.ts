/**
 * The time limits of many attempts, on one timer. A timer of Node's for each attempt would cost as
 * much as all the rest of a successful call, and nearly all are cancelled unfired.
 */
import type { Clock } from './clock.js';

export interface Alarm {
  readonly atMs: number;
  readonly ring: () => void;
  previous: Alarm | undefined;
  next: Alarm | undefined;
  /** Only on an alarm that is due before the last in the queue, which has a timer of its own. */
  timer: unknown;
}

/** How long the timer outlives the last alarm. It must not keep a finished process alive. */
const LINGER_MS = 1;

export class Alarms {
  private first: Alarm | undefined;
  private last: Alarm | undefined;
  private timer: unknown;
  private timerAtMs = Number.POSITIVE_INFINITY;
  private isLingering = false;

  constructor(private readonly clock: Clock) {}

  /** `ring` runs in no particular async context. */
  set(atMs: number, nowMs: number, ring: () => void): Alarm {
    const alarm: Alarm = { atMs, ring, previous: undefined, next: undefined, timer: undefined };
    const { last } = this;
    if (last && atMs < last.atMs) {
      alarm.timer = this.clock.setTimer(atMs - nowMs, ring);
      return alarm;
    }
    if (last) last.next = alarm;
    else this.first = alarm;
    alarm.previous = last;
    this.last = alarm;
    if (atMs < this.timerAtMs) this.wakeAt(atMs, nowMs);
    return alarm;
  }

  /** Harmless on an alarm that has rung. */
  cancel(alarm: Alarm): void {
    if (alarm.timer !== undefined) this.clock.clearTimer(alarm.timer);
    if (!alarm.previous && alarm !== this.first) return;
    this.unlink(alarm);
    if (this.first || this.isLingering) return;
    const nowMs = this.clock.nowMs();
    this.wakeAt(nowMs + LINGER_MS, nowMs);
    this.isLingering = true;
  }

  private unlink(alarm: Alarm): void {
    const { previous, next } = alarm;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    alarm.previous = undefined;
    alarm.next = undefined;
  }

  private wakeAt(atMs: number, nowMs: number): void {
    if (this.timer !== undefined) this.clock.clearTimer(this.timer);
    this.timerAtMs = atMs;
    this.timer = this.clock.setTimer(atMs - nowMs, () => this.wake());
  }

  private wake(): void {
    const nowMs = this.clock.nowMs();
    this.timer = undefined;
    this.timerAtMs = Number.POSITIVE_INFINITY;
    this.isLingering = false;
    for (let alarm = this.first; alarm && alarm.atMs <= nowMs; alarm = this.first) {
      this.unlink(alarm);
      alarm.ring();
    }
    if (this.first) this.wakeAt(this.first.atMs, nowMs);
  }
}
