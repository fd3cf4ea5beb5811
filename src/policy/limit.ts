/**
 * Is this dependency queueing? Then attempts in flight are kept to as many as it answers well inside the
 * application's timeout. The limit is infinite until a timeout, and errors never move it.
 *
 *     target:   quickest recent answer + 0.25 × (timeout − quickest)
 *     answer:   the limit moves towards  in flight × target / latency  (Little's law), by at most +3 or −0.5.
 *               After an answer that met no queue, it aims at twice those in flight or more.
 *     timeout:  it halves, or falls to 1 if nothing was answered meanwhile. One quick answer then restores the usual.
 *
 * An attempt that a later one has overtaken was lost, not queued, as in TCP's RACK. It takes no place, and its
 * timeout leaves the limit alone. After such a timeout, all timeouts are ignored for 4 × the timeout. A dependency that
 * loses some attempts, or sleeps in a retry loop of its own, times out however few are in flight, so a cut would not help.
 */

const TARGET_SHARE = 0.25;
/** An answer this close to the quickest met no queue, however slow it was. */
const UNQUEUED_UP_TO = 1.1;
const UNQUEUED_GROWTH = 2;
const USUAL_OVER_MS = 10_000;
const STEP_UP = 3;
const STEP_DOWN = 0.5;
const QUICKEST_OF_MS = 2000;
/** Latencies vary, so an attempt counts as overtaken only once it is older than 3 × quickest + 10 ms. */
const LOST_AFTER_ROUND_TRIPS = 3;
const JITTER_MS = 10;
const LOSSY_FOR_TIMEOUTS = 4;
/** With no timeout for this long, the overload is over. */
export const CALM_MS = 10_000;

/** An attempt in flight. */
export interface Flight {
  readonly sentAtMs: number;
  /** The attempts in flight as it was sent, itself included. */
  inFlightAtSend: number;
  /** It was sent while the limit was finite. Healthy attempts are only counted, which is cheaper than listing them. */
  isListed: boolean;
}

export class Limit {
  size = Infinity;
  /** When the limit became finite. */
  sinceMs = Infinity;
  /** How long the application waits, as last seen. */
  timeoutMs = Infinity;
  latestMs = 0;
  quickestMs = 0;
  private quickestAtMs = -Infinity;
  private answeredAtMs: number | undefined;
  /** The average number of attempts in flight while there is no limit. */
  private usual = 1;
  private cutAtMs = -Infinity;
  private lossyUntilMs = -Infinity;
  /** The latest time of sending among attempts that were answered within the target. All sent before it are overtaken. */
  private overtakenBeforeMs = -Infinity;
  /** Oldest first. */
  private readonly listed = new Set<Flight>();
  private unlisted = 0;

  isFull(nowMs: number): boolean {
    for (const flight of this.listed) {
      if (!this.isLost(flight, nowMs)) break;
      this.listed.delete(flight);
    }
    return this.inFlight >= this.size;
  }

  enter(flight: Flight): void {
    flight.inFlightAtSend = this.inFlight + 1;
    flight.isListed = this.size < Infinity;
    if (flight.isListed) this.listed.add(flight);
    else this.unlisted++;
  }

  /** Every flight must leave, once, before `answered` or `timedOut`. */
  leave(flight: Flight): void {
    if (flight.isListed) this.listed.delete(flight);
    else this.unlisted--;
  }

  answered({ sentAtMs, inFlightAtSend }: Flight, latencyMs: number, nowMs: number): void {
    const answeredAtMs = this.answeredAtMs ?? nowMs;
    this.answeredAtMs = nowMs;
    this.latestMs = latencyMs;
    // Under a limit, a slower answer with more in flight shows our own queue, and must not raise the target.
    const isComparable = this.size === Infinity || inFlightAtSend <= Math.max(2, this.usual);
    if (latencyMs <= this.quickestMs || (isComparable && nowMs - this.quickestAtMs > QUICKEST_OF_MS)) {
      this.quickestMs = latencyMs;
      this.quickestAtMs = nowMs;
    }
    const { size, targetMs } = this;
    const isQuick = latencyMs <= targetMs;
    if (isQuick) this.overtakenBeforeMs = Math.max(this.overtakenBeforeMs, sentAtMs);
    if (size === Infinity) {
      this.usual += (inFlightAtSend - this.usual) * Math.min(1, (nowMs - answeredAtMs) / USUAL_OVER_MS);
      return;
    }
    const leastFactor = latencyMs <= UNQUEUED_UP_TO * this.quickestMs ? UNQUEUED_GROWTH : 0;
    const ideal = inFlightAtSend * Math.max(leastFactor, latencyMs > 0 ? targetMs / latencyMs : Infinity);
    this.size = isQuick
      ? clamp(ideal, size, size + STEP_UP)
      : Math.max(1, clamp(ideal, size - STEP_DOWN, size));
    if (isQuick && size === 1) this.size = Math.max(this.size, this.usual);
    if (nowMs - this.cutAtMs > CALM_MS && this.inFlight < this.size / 2) this.size = this.sinceMs = Infinity;
  }

  /** `waitedMs` includes the time that the try was held. */
  timedOut(flight: Flight, waitedMs: number, nowMs: number): void {
    const { sentAtMs } = flight;
    this.timeoutMs = waitedMs;
    if (this.isLost(flight, nowMs)) this.lossyUntilMs = nowMs + LOSSY_FOR_TIMEOUTS * waitedMs;
    if (nowMs <= this.lossyUntilMs || nowMs - sentAtMs < this.targetMs) return;
    // An attempt sent before the last cut waited in the queue that caused that cut. It lowers the limit by 1 only.
    if (sentAtMs <= this.cutAtMs) this.size = Math.max(1, this.size - 1);
    else {
      const isSilent = this.overtakenBeforeMs < sentAtMs - waitedMs / 2;
      this.size = isSilent ? 1 : Math.max(1, Math.min(this.size, this.inFlight + 1) / 2);
      this.cutAtMs = nowMs;
      this.sinceMs = Math.min(this.sinceMs, nowMs);
    }
  }

  private get inFlight(): number {
    // Unlisted attempts were all sent before the limit, so a quick answer to a later one has overtaken them all.
    return this.listed.size + (this.overtakenBeforeMs > this.sinceMs ? 0 : this.unlisted);
  }

  private get targetMs(): number {
    return this.quickestMs + TARGET_SHARE * Math.max(0, this.timeoutMs - this.quickestMs);
  }

  private isLost({ sentAtMs }: Flight, nowMs: number): boolean {
    const isOverdue = nowMs - sentAtMs > LOST_AFTER_ROUND_TRIPS * this.quickestMs + JITTER_MS;
    return isOverdue && sentAtMs < this.overtakenBeforeMs;
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
