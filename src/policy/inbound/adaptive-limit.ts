/**
 * Finds how many requests a server can have in flight. A request's "stretch" is its latency over its route's usual.
 *
 * There is no limit until a queue is proven: the median stretch is over 2, and either the backlog keeps growing or
 * callers give up. After each round of requests the limit is then multiplied by about target / stretch. The target
 * starts at 2, which leaves no worker idle, and is lowered while callers give up.
 *
 * The outbound limit's law does not fit here: it steers by the client's timeout, which a server cannot see.
 */
import { UsualLatency } from './usual-latency.js';

/** Added to every usual latency, so that jitter in a fast route is not a queue. */
const SLACK_MS = 10;
const TARGET_STRETCH = 2;
const LEAST_STRETCH = 1.25;
const LEAST_LIMIT = 2;
const WATCH_MS = 100;
/** A round ends when as many requests as the limit have ended, or after this long. */
const LONGEST_ROUND_MS = 1000;
const FEWEST_SAMPLES = 10;
const MOST_SAMPLES = 200;
/** With no refusal for this long, the overload is over. */
const CALM_MS = 2000;
/** Random arrivals alone seldom grow a backlog by this many standard deviations. */
const GROWTH_SIGMAS = 4;

export type RequestEnding = 'served' | 'failed' | 'gave-up';

/** The requests that ended in some period. A request's stretch is its latency over its route's usual. */
class Round {
  private readonly stretches = { served: [] as number[], gaveUp: [] as number[] };
  ended = 0;
  gaveUp = 0;
  usualSumMs = 0;

  constructor(
    readonly startMs: number,
    readonly arrivedBefore: number,
    readonly inFlightBefore: number,
  ) {}

  add(stretch: number, usualMs: number, ending: RequestEnding): void {
    if (ending === 'gave-up') this.stretches.gaveUp[this.gaveUp++ % MOST_SAMPLES] = stretch;
    else {
      this.stretches.served[(this.ended - this.gaveUp) % MOST_SAMPLES] = stretch;
      this.usualSumMs += usualMs;
    }
    this.ended++;
  }

  /**
   * The median stretch of the requests that were served, since a queue slows every route and one hung route does not.
   * If over 90% of callers gave up, the median of theirs.
   */
  stretch(): number {
    const all = this.gaveUp > this.ended * 0.9 ? this.stretches.gaveUp : this.stretches.served;
    return all.toSorted((a, b) => a - b)[all.length >> 1] ?? 1;
  }
}

type State =
  | { kind: 'unlimited'; recent: Round; slowSince: Round | undefined }
  | {
      kind: 'limiting';
      limit: number;
      target: number;
      round: Round;
      refusedAtMs: number;
      before?: { limit: number; stretch: number };
    };

export class AdaptiveLimit {
  private readonly usual = new UsualLatency();
  private arrived = 0;
  private state = this.unlimited(0);

  limit(nowMs: number): number {
    if (this.state.kind === 'limiting' && nowMs - this.state.refusedAtMs > CALM_MS)
      this.state = this.unlimited(nowMs);
    return this.state.kind === 'limiting' ? this.state.limit : Number.POSITIVE_INFINITY;
  }

  onAdmitted(): void {
    this.arrived++;
  }

  onRefused(nowMs: number): void {
    if (this.state.kind === 'limiting') this.state.refusedAtMs = nowMs;
  }

  onEnded(route: string, startMs: number, ending: RequestEnding, inFlight: number, nowMs: number): void {
    // A failure may be quick or slow for reasons of its own.
    if (ending === 'failed') return;
    const { state, usual } = this;
    const latencyMs = nowMs - startMs;
    const knownMs = usual.of(route);
    if (state.kind === 'unlimited') {
      if (ending === 'served' && !state.slowSince) usual.learn(route, latencyMs, nowMs);
    } else if (ending === 'served' && knownMs === undefined)
      usual.learn(route, latencyMs / state.target, nowMs);
    // With no usual latency for the route, a served request has no stretch. A caller that gave up still counts as a
    // sign of overload, with a stretch of about 4.
    if (knownMs === undefined && ending === 'served') return;
    const stretch = latencyMs / ((knownMs ?? latencyMs / TARGET_STRETCH ** 2) + SLACK_MS);

    if (state.kind === 'unlimited') {
      state.recent.add(stretch, knownMs ?? 0, ending);
      state.slowSince?.add(stretch, knownMs ?? 0, ending);
      if (nowMs - state.recent.startMs >= WATCH_MS) this.watch(state, inFlight, nowMs);
    } else if (startMs >= state.round.startMs) {
      state.round.add(stretch, knownMs ?? 0, ending);
      const isFull = state.round.ended >= Math.max(FEWEST_SAMPLES, state.limit);
      if (isFull || nowMs - state.round.startMs >= Math.max(LONGEST_ROUND_MS, 2 * latencyMs))
        this.steer(state, nowMs);
    }
  }

  private unlimited(nowMs: number): State {
    return { kind: 'unlimited', recent: new Round(nowMs, this.arrived, Number.NaN), slowSince: undefined };
  }

  private watch(state: State & { kind: 'unlimited' }, inFlight: number, nowMs: number): void {
    const { recent } = state;
    state.recent = new Round(nowMs, this.arrived, inFlight);
    // The first round began at no known backlog, so it cannot show growth.
    if (Number.isNaN(recent.inFlightBefore)) return;
    state.slowSince = recent.stretch() > TARGET_STRETCH ? (state.slowSince ?? recent) : undefined;
    const slow = state.slowSince;
    if (!slow) return;
    // A queue keeps growing. Work that has only become slower raises the number in flight once, and that rise is over
    // by the time that its first slow results arrive.
    const arrived = this.arrived - slow.arrivedBefore;
    const isGrowing = slow !== recent && inFlight - slow.inFlightBefore > GROWTH_SIGMAS * Math.sqrt(arrived);
    if (!isGrowing && (slow.gaveUp < FEWEST_SAMPLES || recent.gaveUp < recent.ended / 5)) return;
    // Little's law: the usual latencies of the requests served, summed and divided by the period, are the number that
    // the server really works on at once.
    const limit = Math.max(LEAST_LIMIT, (TARGET_STRETCH * slow.usualSumMs) / (nowMs - slow.startMs));
    this.state = {
      kind: 'limiting',
      limit,
      target: TARGET_STRETCH,
      round: new Round(nowMs, 0, 0),
      refusedAtMs: nowMs,
    };
  }

  private steer(state: State & { kind: 'limiting' }, nowMs: number): void {
    const { round, limit, before } = state;
    const stretch = round.stretch();
    const areGivingUp = round.gaveUp > round.ended / 20 && stretch > LEAST_STRETCH;
    const isTooSlow = stretch > state.target * 1.2;
    const cutDidNotHelp =
      before && (limit < before.limit * 0.8 || limit === LEAST_LIMIT) && stretch > before.stretch * 0.9;
    let factor = state.target / stretch;
    if (areGivingUp) {
      state.target = Math.max(LEAST_STRETCH, state.target * 0.85);
      factor = Math.min(factor, 0.8);
    } else if (isTooSlow && cutDidNotHelp) {
      // Lowering the limit did not lower the latency, so the work itself has become slower. That is the new usual.
      this.usual.scale(stretch);
      this.state = this.unlimited(nowMs);
      return;
    }
    // Half steps near the target, since each round is a small sample.
    const step = factor > 0.7 && factor < 1.5 ? Math.sqrt(factor) : Math.min(2, Math.max(0.5, factor));
    state.before = { limit, stretch };
    state.limit = Math.max(LEAST_LIMIT, limit * step);
    state.round = new Round(nowMs, 0, 0);
  }
}
