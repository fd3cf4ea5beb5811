/**
 * Knows whether one service is failing more than it usually does, since when, and when it last showed it. The tests are
 * the log-likelihood ratios (LLR) of `statistics.ts`.
 *
 * Everything is compared with the service's own past, as the collector saw it. So a sampler that keeps errors, and
 * makes a calm service look as if half its calls failed, raises nothing.
 */
import { groupBy, maxOf, sumOf } from '../../lists.js';
import { HISTORY_SECONDS, secondOf } from '../../recent/seconds.js';
import type { FailureRow, ServiceLog } from '../../recent/service-log.js';
import type { TrafficLog } from '../../recent/traffic-log.js';
import { LATE_SECONDS } from '../thresholds.js';
import { llrBetweenRates, llrBetweenShares, llrOfCount, llrOfShare } from './statistics.js';

/**
 * Kinds of trace, from the commonest to the gravest: a call failed, it failed more than once or was denied, and the
 * user's request failed. A dead route of a busy service stands out only in the rarer kinds.
 */
export const SYMPTOMS = ['failing', 'repeating', 'fatal'] as const;
export type Symptom = (typeof SYMPTOMS)[number];

/** For each symptom, the share of the estate's traces that show it because of other services. */
export type Background = Record<Symptom, number>;

/** How many traces showed each symptom, beside how many successes, in how many seconds. */
export type SymptomCounts = Record<Symptom | 'ok' | 'seconds', number>;

const KEYS = [...SYMPTOMS, 'ok', 'seconds'] as const;
const EMPTY: SymptomCounts = { failing: 0, repeating: 0, fatal: 0, ok: 0, seconds: 0 };

/** The log-likelihood ratios needed to begin an episode, and to prolong it. */
const ONSET_LLR = 10;
const SIGN_LLR = 6;
/** Failures that are this many times rarer than at the episode's worst do not prolong it. */
const SUBSIDED = 10;
/** The rate of failures is tested only once it is 3 times the usual, since a rise in traffic also raises it. */
const RATE_FACTOR = 3;
/** A service with no history is taken to have had 0.5 failures in min(500, 0.5 / background share) calls. */
const PRIOR = { hits: 0.5, maxTrials: 500 };
const MIN_BASELINE_SECONDS = 3;
/** A second joins the baseline at this age. By then its late spans have come, and a slow onset has been detected. */
const BASELINE_AGE_SECONDS = 100;
const BASELINE_MEMORY_SECONDS = 1800;
const MIN_SUCCESSES = 3;
/** A sampler that keeps errors makes at least this share of traces show a failure, even while all is well. */
export const KEPT_ERROR_SHARE = 0.02;

/** One bout of unusual failure. */
export interface Episode {
  onsetSecond: number;
  /** The service's usual state before the onset. Null if it has been failing since the collector began to watch. */
  baseline: SymptomCounts | null;
  /**
   * The second of the last failure in the latest sign. A sign is a stretch of seconds whose failures are beyond chance
   * by themselves, and so show that the fault goes on.
   */
  lastSignSecond: number;
  lastSignAtMs: number;
  /** The highest share and rate of each symptom. */
  worst: Record<Symptom, { share: number; perSecond: number }>;
}

export type Failing = Health & { episode: Episode };

export class Health {
  episode: Episode | null = null;
  private baseline: SymptomCounts;
  private lastWeight = 1;

  /** `fromSecond` is the first second still to be judged. Earlier ones are in the baseline, or left out of it. */
  constructor(
    public log: ServiceLog,
    private readonly traffic: TrafficLog,
    private fromSecond: number,
    /**
     * The stored baseline of an incident that a restart interrupted. It is used in place of the seconds since, which
     * hold exporters' backlog.
     */
    private restored: SymptomCounts | null,
  ) {
    this.baseline = restored ?? EMPTY;
  }

  get name(): string {
    return this.log.service.name;
  }

  /** How many traces each failing one stands for under head sampling. */
  get weight(): number {
    const traces = this.log.failures.rows.findLast((row) => row.traces.failing > 0)?.traces;
    if (traces) this.lastWeight = traces.weight / traces.failing;
    return this.lastWeight;
  }

  /**
   * Counts traces from second `first` to `last`. Successes are divided by the sampling weight, to be comparable with
   * the failing traces.
   */
  tally(first: number, last: number): SymptomCounts {
    const rows = this.log.failures.between(first, last);
    const total = (symptom: Symptom) => sumOf(rows, ({ traces }) => traces[symptom]);
    const ok = Math.max(0, this.log.volume.total(first, last).ok - sumOf(rows, slowIn)) / this.weight;
    const seconds = Math.max(0, last - first + 1);
    return { failing: total('failing'), repeating: total('repeating'), fatal: total('fatal'), ok, seconds };
  }

  /** The service's counts outside any episode. */
  usual(nowSecond: number): SymptomCounts {
    return this.episode?.baseline ?? plus(this.baseline, this.tally(this.fromSecond, nowSecond));
  }

  /**
   * Tests for a route that fails every request, which a busy service's everyday errors would hide. For each route, it
   * compares the requests that this service has failed since the route's last success with the route's own past.
   * Returns the highest LLR, and the second in which that run began.
   */
  deadRoute(first: number, background: Background): { first: number; llr: number } {
    const rows = this.log.failures.between(first).filter(({ traces }) => traces.fatal > 0);
    const fatal = rows.flatMap(({ second, entries }) =>
      [...entries].map(([route, { fatalTraces }]) => ({ route, second, fatalTraces })),
    );
    const own = this.episode?.baseline ?? this.baseline;
    const prior = {
      ...background,
      fatal: Math.max(background.fatal, own.fatal / (own.failing + own.ok || 1)),
    };
    let worst = { first, llr: 0 };
    for (const [route, all] of groupBy(fatal, ({ route }) => route)) {
      const volume = this.traffic.of(route.service).entries.get(route)?.volume;
      const lastWell = volume?.rows.findLast(({ ok }) => ok > 0)?.second ?? -Infinity;
      const run = all.filter(({ second, fatalTraces }) => second > lastWell && fatalTraces > 0);
      if (!volume || !run[0]) continue;
      const hits = sumOf(run, ({ fatalTraces }) => fatalTraces);
      const past = volume.total(0, (this.episode?.onsetSecond ?? run[0].second) - 1);
      const [failed, ok] = [(past.all - past.ok) / this.weight, past.ok / this.weight];
      const usual = withPrior('fatal', { ...EMPTY, failing: failed, fatal: failed, ok }, prior);
      const llr = llrBetweenShares({ hits, trials: hits }, usual);
      if (llr > worst.llr) worst = { first: run[0].second, llr };
    }
    return worst;
  }

  /**
   * Begins an episode, or prolongs it. Until an incident depends on it (`isFiring`), its onset may move later, since
   * a few stray errors may have begun it before the real fault did.
   */
  update(background: Background, isFiring: boolean, nowMs: number): void {
    const { episode } = this;
    const nowSecond = secondOf(nowMs);
    if (!episode || !(episode.baseline || isFiring)) this.episode = this.findEpisode(background, nowSecond);
    else if (this.lookForSigns(episode, background, nowSecond) && !isFiring) {
      const found = this.findEpisode(background, nowSecond);
      if (found?.baseline && found.onsetSecond > episode.onsetSecond + LATE_SECONDS) this.episode = found;
    }
  }

  /** Whether calls have been seen to succeed since the last sign, and few to fail. Silence is no recovery. */
  hasRecovered(nowSecond: number): boolean {
    if (!this.episode) return true;
    const { lastSignSecond, baseline } = this.episode;
    // The fault's last failures may be too few to be a sign, yet outnumber sparse successes. So it also tries without
    // the first `LATE_SECONDS`.
    return [1, 1 + LATE_SECONDS].some((skipped) => {
      const { ok, repeating, seconds } = this.tally(lastSignSecond + skipped, nowSecond);
      const usual = baseline ? (baseline.repeating / baseline.seconds) * seconds : 0;
      return ok >= MIN_SUCCESSES && repeating <= Math.max(ok / SUBSIDED, RATE_FACTOR * usual);
    });
  }

  /**
   * Ends the episode, and leaves its seconds out of the baseline. If it has no baseline, its failures may be the
   * service's usual state, so they are left out only with `discard`.
   */
  endEpisode(discard: boolean): void {
    const { episode } = this;
    this.episode = this.restored = null;
    if (!episode || !(episode.baseline || discard)) return;
    this.baseline = episode.baseline ?? this.baseline;
    this.fromSecond = episode.lastSignSecond + 1;
  }

  /** Moves old seconds into the baseline, which forgets exponentially. Call it at least once a minute. */
  age(nowSecond: number): void {
    const last = nowSecond - BASELINE_AGE_SECONDS;
    if (this.episode?.baseline || last < this.fromSecond) return;
    const aged = this.tally(Math.max(this.fromSecond, nowSecond - HISTORY_SECONDS), last);
    this.baseline = plus(aged, this.baseline, Math.exp(-aged.seconds / BASELINE_MEMORY_SECONDS));
    this.fromSecond = last + 1;
  }

  /** Finds the change point: the second that gives the highest LLR of the time since against the time before. */
  private findEpisode(background: Background, nowSecond: number): Episode | null {
    const first = Math.max(this.fromSecond, nowSecond - HISTORY_SECONDS);
    const all = plus(this.baseline, this.tally(first, nowSecond));
    let best: SymptomCounts | null = null;
    let most = ONSET_LLR;
    const route = this.deadRoute(first, background);
    for (const stretch of this.stretchesFrom(first, nowSecond)) {
      const before = plus(all, stretch, -1);
      const ofService = maxOf(SYMPTOMS, (symptom) => llrOf(symptom, stretch, before, background));
      const llr = Math.max(ofService, route.first === nowSecond - stretch.seconds + 1 ? route.llr : 0);
      if (llr >= most) [best, most] = [stretch, llr];
    }
    if (!best) return null;
    const before = plus(all, best, -1);
    const none = () => ({ share: 0, perSecond: 0 });
    const episode: Episode = {
      onsetSecond: nowSecond - best.seconds + 1,
      baseline: this.restored ?? (before.seconds >= MIN_BASELINE_SECONDS ? before : null),
      lastSignSecond: 0,
      lastSignAtMs: -Infinity,
      worst: { failing: none(), repeating: none(), fatal: none() },
    };
    this.noteSign(episode, best, nowSecond);
    return episode;
  }

  /** Prolongs the episode if the failures since its last sign are beyond chance, and returns whether they are. */
  private lookForSigns(episode: Episode, background: Background, nowSecond: number): boolean {
    const { baseline, worst } = episode;
    const isUnbroken = this.tally(episode.lastSignSecond + 1, nowSecond).ok === 0;
    const isSign = (stretch: SymptomCounts, symptom: Symptom) => {
      const hits = stretch[symptom];
      const usualRate = baseline ? baseline[symptom] / baseline.seconds : 0;
      if (hits === 0 || hits < RATE_FACTOR * usualRate * stretch.seconds) return false;
      const usual = withPrior(symptom, baseline ?? EMPTY, background);
      // A sign must beat a tenth of the episode's peak share. For a symptom that was rare in this episode, any stray
      // failure would do that. So the peak used is at least that of `repeating`, or else of `failing`.
      const worstShare = Math.max(worst[symptom].share, worst.repeating.share || worst.failing.share);
      const ofShare = (share: number) => llrOfShare({ hits, trials: stretch.failing + stretch.ok }, share);
      const usualShare = usual.hits / usual.trials;
      // If no call has succeeded since the last sign, the fault goes on. The failures then need only beat the usual
      // share, and not a tenth of the peak.
      if (isUnbroken && ofShare(usualShare) >= SIGN_LLR) return true;
      const rate = baseline ? Math.max(usualRate, worst[symptom].perSecond / SUBSIDED) : 0;
      return (
        ofShare(Math.max(usualShare, worstShare / SUBSIDED)) >= SIGN_LLR ||
        (rate > 0 && llrOfCount(hits, rate * exposureOf(stretch)) >= SIGN_LLR)
      );
    };
    const stretches = this.stretchesFrom(episode.lastSignSecond + 1, nowSecond);
    const sign =
      stretches.findLast((stretch) => SYMPTOMS.some((symptom) => isSign(stretch, symptom))) ??
      (this.deadRoute(episode.lastSignSecond + 1, background).llr >= SIGN_LLR && stretches.at(-1));
    if (sign) this.noteSign(episode, sign, nowSecond);
    return Boolean(sign);
  }

  private noteSign(episode: Episode, stretch: SymptomCounts, nowSecond: number): void {
    for (const { second, grewAtMs, traces } of this.log.failures.between(nowSecond - stretch.seconds + 1)) {
      if (traces.failing === 0) continue;
      episode.lastSignSecond = second;
      episode.lastSignAtMs = Math.max(episode.lastSignAtMs, grewAtMs);
    }
    for (const symptom of SYMPTOMS) {
      const worst = episode.worst[symptom];
      worst.share = Math.max(worst.share, stretch[symptom] / (stretch.failing + stretch.ok));
      worst.perSecond = Math.max(worst.perSecond, stretch[symptom] / exposureOf(stretch));
    }
  }

  /** The tally from each second that has failures up to now, shortest first. */
  private stretchesFrom(first: number, nowSecond: number): SymptomCounts[] {
    const stretches: SymptomCounts[] = [];
    const volume = this.log.volume.between(first);
    const { weight } = this;
    const sum = { ...EMPTY };
    for (const row of this.log.failures.between(first).reverse()) {
      if (row.traces.failing === 0) continue;
      while ((volume.at(-1)?.second ?? first - 1) >= row.second) sum.ok += volume.pop()?.ok ?? 0;
      for (const symptom of SYMPTOMS) sum[symptom] += row.traces[symptom];
      sum.ok -= slowIn(row);
      stretches.push({ ...sum, ok: Math.max(0, sum.ok) / weight, seconds: nowSecond - row.second + 1 });
    }
    return stretches;
  }
}

/** `a + factor × b` */
export function plus(a: SymptomCounts, b: SymptomCounts, factor = 1): SymptomCounts {
  const sum = { ...a };
  for (const key of KEYS) sum[key] = Math.max(0, a[key] + factor * b[key]);
  return sum;
}

/**
 * The LLR of a symptom now against the past, by its share of calls. If its rate has grown `RATE_FACTOR` times, the rate
 * is tested too and the higher LLR taken, since a sampler may leave too few successes for a share.
 */
export function llrOf(
  symptom: Symptom,
  now: SymptomCounts,
  past: SymptomCounts | null,
  background: Background,
): number {
  const hits = now[symptom];
  if (hits === 0) return 0;
  const before = past ?? EMPTY;
  const share = { hits, trials: now.failing + now.ok };
  // A sampler that keeps errors also keeps the successes in traces where something else fails. When that other fault
  // ends, fewer successes are seen, and everyday errors seem a larger share. So the past's successes are capped at the
  // present rate of calls.
  const mayBeInflated = background.failing >= KEPT_ERROR_SHARE && now.seconds > LATE_SECONDS;
  const ok = Math.min(
    before.ok,
    mayBeInflated ? (share.trials * before.seconds) / (now.seconds - LATE_SECONDS) : Infinity,
  );
  const ofShare = llrBetweenShares(share, withPrior(symptom, { ...before, ok }, background));
  const rate = { hits, trials: exposureOf(now) };
  const usual = { hits: before[symptom] + PRIOR.hits, trials: before.seconds };
  const isFaster = hits * usual.trials >= RATE_FACTOR * usual.hits * rate.trials;
  return isFaster ? Math.max(ofShare, llrBetweenRates(rate, usual)) : ofShare;
}

/** The divisor of a rate. Exports come in batches, so even one second may hold `LATE_SECONDS` of traffic. */
const exposureOf = ({ seconds }: SymptomCounts) => Math.max(seconds, LATE_SECONDS);

/**
 * The past's counts plus a prior at the estate's share. The prior's trials are divided by (1 + failures)², so the
 * service's own share soon takes over.
 */
function withPrior(symptom: Symptom, before: SymptomCounts, background: Background) {
  const trials = Math.min(PRIOR.maxTrials, PRIOR.hits / background[symptom]) / (1 + before[symptom]) ** 2;
  return { hits: before[symptom] + PRIOR.hits, trials: before.failing + before.ok + Math.max(1, trials) };
}

/** Attempts that succeeded, but too slowly for a caller further up. They do not count as successes. */
const slowIn = ({ roots }: FailureRow) => sumOf([...roots.values()], ({ slow }) => slow);
