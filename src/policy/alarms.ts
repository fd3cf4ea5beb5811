/**
 * The time limits of many attempts, on one timer. A timer of Node's for each attempt would cost as
 * much as all the rest of a successful call, and nearly all are cancelled unfired.
 */
import type { Clock } from './clock.js';

/** The object that needs waking implements this itself, so setting an alarm allocates nothing. */
export interface Alarm {
  readonly ringsAtMs: number;
  /** Runs in no particular async context. */
  ring(): void;
  earlier: Alarm | undefined;
  later: Alarm | undefined;
  /** The queue is in order of time. An alarm that is due before the last one stays out of it, and has this timer. */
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

  set(alarm: Alarm, nowMs: number): void {
    const { last } = this;
    const { ringsAtMs } = alarm;
    if (last && ringsAtMs < last.ringsAtMs) {
      this.setAlone(alarm, nowMs);
      return;
    }
    if (last) last.later = alarm;
    else this.first = alarm;
    alarm.earlier = last;
    this.last = alarm;
    if (ringsAtMs < this.timerAtMs) this.wakeAt(ringsAtMs, nowMs);
  }

  /** Harmless on an alarm that has rung. */
  cancel(alarm: Alarm): void {
    if (alarm.timer !== undefined) this.clock.clearTimer(alarm.timer);
    alarm.timer = undefined;
    if (!alarm.earlier && alarm !== this.first) return;
    this.unlink(alarm);
    if (this.first || this.isLingering) return;
    const nowMs = this.clock.nowMs();
    this.wakeAt(nowMs + LINGER_MS, nowMs);
    this.isLingering = true;
  }

  private setAlone(alarm: Alarm, nowMs: number): void {
    alarm.timer = this.clock.setTimer(alarm.ringsAtMs - nowMs, () => alarm.ring());
  }

  private unlink(alarm: Alarm): void {
    const { earlier, later } = alarm;
    if (earlier) earlier.later = later;
    else this.first = later;
    if (later) later.earlier = earlier;
    else this.last = earlier;
    alarm.earlier = undefined;
    alarm.later = undefined;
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
    for (let alarm = this.first; alarm && alarm.ringsAtMs <= nowMs; alarm = this.first) {
      this.unlink(alarm);
      alarm.ring();
    }
    if (this.first) this.wakeAt(this.first.ringsAtMs, nowMs);
  }
}
