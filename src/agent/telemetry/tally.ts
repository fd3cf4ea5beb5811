// One dependency's counts. They are plain numbers, read only when metrics are collected, because a
// labelled increment in a metrics library costs more than the whole policy decision.
import { AGENT_METRICS } from '../../conventions/agent-metrics.js';
import type { DenialReason, HoldOutcome } from '../../conventions/reasons.js';
import { recordInHistogram } from './otel-metrics.js';

class Distribution {
  /** One count for each bound, not cumulative, and a last one for what lies above them all. */
  readonly counts: number[];
  sum = 0;

  constructor(
    private readonly key: 'attemptsPerCall' | 'deadlineRemaining' | 'heldSeconds',
    private readonly dependency: string,
    private readonly bounds: readonly number[] = AGENT_METRICS[key].buckets,
  ) {
    this.counts = new Array(bounds.length + 1).fill(0);
  }

  observe(value: number): void {
    let index = 0;
    while (value > (this.bounds[index] ?? Number.POSITIVE_INFINITY)) index++;
    this.counts[index] = (this.counts[index] ?? 0) + 1;
    this.sum += value;
    recordInHistogram(this.key, this.dependency, value);
  }
}

interface Denials {
  enforced: number;
  /** Tries that `protect` would have denied, and how many of those went on to succeed. */
  shadow: number;
  shadowSucceeded: number;
}

const SLICE_MS = 10_000;
const SLICES = 6;

export class Tally {
  calls = 0;
  attempts = 0;
  retries = 0;
  readonly attemptsPerCall: Distribution;
  readonly deadlineRemaining: Distribution;
  readonly held: Record<HoldOutcome, number> = { released: 0, denied: 0, abandoned: 0, observed: 0 };
  readonly heldSeconds: Distribution;
  readonly denials = new Map<DenialReason, Denials>();
  /** The totals as each recent slice of time began. */
  private marks: { atMs: number; calls: number; retries: number }[] = [];
  private nextMarkAtMs = 0;

  constructor(dependency: string) {
    this.attemptsPerCall = new Distribution('attemptsPerCall', dependency);
    this.deadlineRemaining = new Distribution('deadlineRemaining', dependency);
    this.heldSeconds = new Distribution('heldSeconds', dependency);
  }

  /** Call before counting anything at `nowMs`. */
  advance(nowMs: number): void {
    if (nowMs < this.nextMarkAtMs) return;
    this.nextMarkAtMs = nowMs + SLICE_MS;
    this.marks = [...this.marks.slice(-SLICES), { atMs: nowMs, calls: this.calls, retries: this.retries }];
  }

  lastMinute(nowMs: number): { calls: number; retries: number } {
    const start = this.marks.find(({ atMs }) => nowMs - atMs <= SLICE_MS * SLICES) ?? this;
    return { calls: this.calls - start.calls, retries: this.retries - start.retries };
  }

  denialsFor(reason: DenialReason): Denials {
    const denials = this.denials.get(reason) ?? { enforced: 0, shadow: 0, shadowSucceeded: 0 };
    this.denials.set(reason, denials);
    return denials;
  }
}
