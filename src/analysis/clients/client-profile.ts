/**
 * How one call site behaves, over all traces. A trace in which every request fails cannot show by itself
 * that the code would have sent them anyway.
 */
import { INTERVAL_CELLS, intervalCell, PollIntervals } from './poll-intervals.js';
import { type OutcomeClass, WAIT_CELLS, WaitCounts, waitCell } from './wait-counts.js';

/** The range of the gaps that followed a success. Infinity and 0 when there was none. */
export interface Pace {
  readonly shortestGapMs: number;
  readonly longestGapMs: number;
  /** How long a success took, or 0. */
  readonly answerMs: number;
}

export const NO_PACE: Pace = { shortestGapMs: Infinity, longestGapMs: 0, answerMs: 0 };

/** What one attempt shows of its client. */
export type Observation =
  /** A request succeeded, or a message was handled, and did not come again. */
  | { kind: 'single' }
  /** A URL was asked for several times, and each time with success. */
  | { kind: 'series'; length: number; pace: Pace }
  /** A URL answered 404 again and again, and was found in the end. */
  | { kind: 'appeared' }
  /** A message was delivered again though it had been handled, or was being handled. */
  | { kind: 'fan-out' }
  /** Requests that may differ unseen followed each other at this pace. */
  | { kind: 'loop'; pace: Pace }
  /** The gap before such a request, after `run` failures in a row, or after a success. */
  | { kind: 'wait'; after: OutcomeClass; run: number; gapMs: number }
  /** The gap before a URL was asked for again. */
  | { kind: 'interval'; afterFailure: boolean; gapMs: number };

export const SINGLE: Observation = { kind: 'single' };

/** An observation's receipt is the number of the count that it raised, and fits a byte. */
const RECEIPT = { none: 0, single: 1, series: 2, appeared: 3, 'fan-out': 4, waits: 5 } as const;
const FIRST_INTERVAL = RECEIPT.waits + WAIT_CELLS;

/** A wait this long was chosen. */
export const BACKOFF_MS = 100;
const MIN_SERIES = 5;
const USUALLY = 0.8;
const MAX_LOOPS = 64;
const MAX_WAIT_COUNTS = 16;

export class ClientProfile {
  readonly pace = { shortestGapMs: Infinity, longestGapMs: 0, answerMs: 0 };
  /** Retries of a 5xx. Only the ratio matters, so reading a trace again does no harm. */
  private readonly serverErrorRetries = { prompt: 0, backedOff: 0 };
  private readonly counts = [0, 0, 0, 0, 0];
  private longestSeries = 0;
  private loops: Map<number, Pace> | null = null;
  private waits: WaitCounts[] | null = null;
  private intervals: PollIntervals | null = null;

  /** A later reading of a trace replaces what the last one showed: pass the receipt that was returned then. */
  learn(observation: Observation | null, requestHash: number, earlierReceipt: number): number {
    if (observation?.kind === 'series') this.noteSeries(observation.length, observation.pace);
    else if (observation?.kind === 'loop') this.noteLoop(requestHash, observation.pace);
    const receipt = receiptOf(observation);
    if (receipt === earlierReceipt) return receipt;
    this.count(earlierReceipt, requestHash, -1);
    this.count(receipt, requestHash, 1);
    return receipt;
  }

  noteServerErrorRetry(waitMs: number): void {
    if (waitMs >= BACKOFF_MS) this.serverErrorRetries.backedOff++;
    else this.serverErrorRetries.prompt++;
  }

  /** Whether it is known to retry a 5xx, after a wait of `BACKOFF_MS` or more. */
  get backsOff(): boolean {
    const { prompt, backedOff } = this.serverErrorRetries;
    return backedOff > USUALLY * (backedOff + prompt);
  }

  /** Whether sending one URL this many times is nothing unusual. */
  oftenRepeats(length: number): boolean {
    const series = this.seen('series');
    const isUsual = series >= MIN_SERIES && series >= USUALLY * (series + this.seen('single'));
    return isUsual && length <= this.longestSeries;
  }

  /** Whether it polls at one interval, whatever the answer. */
  get pollsThroughFailures(): boolean {
    // Asking twice is no poll.
    return this.longestSeries > 2 && (this.intervals?.ignoresFailures(this.seen('single')) ?? false);
  }

  /** Whether it polls for things that do not exist yet. */
  get awaitsMissing(): boolean {
    return this.seen('appeared') >= MIN_SERIES;
  }

  /** Whether messages that look the same reach this consumer as a matter of course, and not as a rare duplicate. */
  get getsCopies(): boolean {
    return this.seen('fan-out') >= MIN_SERIES && this.seen('fan-out') >= this.seen('single') / 4;
  }

  /** The quickest pace at which this request has been sent again after a success, as in a loop. */
  loopPace(requestHash: number): Pace {
    return this.loops?.get(requestHash) ?? NO_PACE;
  }

  /** What the client does with this request after `run` such failures in a row. */
  after(requestHash: number, outcome: OutcomeClass, run: number): ReturnType<WaitCounts['after']> {
    return this.waits?.[slotOf(requestHash)]?.after(outcome, run) ?? 'unclear';
  }

  private seen(kind: 'single' | 'series' | 'appeared' | 'fan-out'): number {
    return this.counts[RECEIPT[kind]] as number;
  }

  private count(receipt: number, requestHash: number, amount: number): void {
    if (receipt < RECEIPT.waits) this.counts[receipt] = (this.counts[receipt] as number) + amount;
    else if (receipt < FIRST_INTERVAL) {
      const slot = slotOf(requestHash);
      this.waits ??= [];
      this.waits[slot] ??= new WaitCounts();
      this.waits[slot].add(receipt - RECEIPT.waits, amount);
    } else if (receipt < FIRST_INTERVAL + INTERVAL_CELLS) {
      this.intervals ??= new PollIntervals();
      this.intervals.add(receipt - FIRST_INTERVAL, amount);
    }
  }

  private noteSeries(length: number, { shortestGapMs, longestGapMs, answerMs }: Pace): void {
    const { pace } = this;
    this.longestSeries = Math.max(this.longestSeries, length);
    pace.shortestGapMs = Math.min(pace.shortestGapMs, shortestGapMs);
    pace.longestGapMs = Math.max(pace.longestGapMs, longestGapMs);
    pace.answerMs = Math.max(pace.answerMs, answerMs);
  }

  private noteLoop(requestHash: number, { shortestGapMs, answerMs }: Pace): void {
    if (!(shortestGapMs < this.loopPace(requestHash).shortestGapMs)) return;
    this.loops ??= new Map();
    if (this.loops.size < MAX_LOOPS || this.loops.has(requestHash))
      this.loops.set(requestHash, { shortestGapMs, longestGapMs: shortestGapMs, answerMs });
  }
}

/** Requests share a fixed number of counts, so that memory is bounded whichever comes first. */
function slotOf(requestHash: number): number {
  return (requestHash >>> 0) % MAX_WAIT_COUNTS;
}

function receiptOf(observation: Observation | null): number {
  if (observation === SINGLE) return RECEIPT.single;
  if (!observation || observation.kind === 'loop') return RECEIPT.none;
  if (observation.kind === 'wait')
    return RECEIPT.waits + waitCell(observation.after, observation.run, observation.gapMs);
  if (observation.kind === 'interval')
    return FIRST_INTERVAL + intervalCell(observation.afterFailure, observation.gapMs);
  return RECEIPT[observation.kind];
}
