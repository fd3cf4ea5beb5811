/**
 * Knows whether one service is failing more than it usually does, since when, and when it last showed it.
 * Everything is compared with the service's own past, as the collector saw it. So a sampler that keeps errors, and
 * makes a calm service look as if half its calls failed, raises nothing.
 */
import type { Baseline } from '../incident.js';
import { groupBy, maxOf, sumOf } from '../lists.js';
import type { FailureLog, FailureRow, ServiceLog } from '../recent/failure-log.js';
import { HISTORY_SECONDS } from '../recent/history.js';
import { secondOf } from '../recent/seconds.js';
import { surpriseBetweenRates, surpriseBetweenShares, surpriseOfCount, surpriseOfShare } from './chance.js';
import { EXPORT_ROUND_SECONDS, LEAST_BIASED_SHARE } from './thresholds.js';

/** From the commonest to the gravest. A dead route of a busy service shows only in the rarer ones. */
export const SYMPTOMS = ['failing', 'repeating', 'hurt'] as const;
export type Symptom = (typeof SYMPTOMS)[number];

/** The share of the whole estate's traces that show each symptom, of other causes. */
export type Background = Record<Symptom, number>;

const ONSET_SURPRISE = 10;
const SIGN_SURPRISE = 8;
/** Failures this many times rarer than at their worst are no longer that fault. */
const SUBSIDED = 10;
/** A rate of failures must be this many times the usual, since traffic alone moves it. */
const RATE_FACTOR = 3;
/** With no past of its own, a service is taken to be as healthy as the estate, on at most this many calls' word. */
const MAX_PRIOR_TRIALS = 500;
const PRIOR_HITS = 0.5;
const MIN_BASELINE_SECONDS = 3;
/** A shorter past may be free of a service's everyday failures by chance. */
export const SHORT_BASELINE_SECONDS = 30;
/** Seconds join the baseline at this age, when late spans and a slow onset have had their time. */
const BASELINE_AGE_SECONDS = 100;
export const BASELINE_MEMORY_SECONDS = 1800;
export const DOWN_SHARE = 0.8;
const MIN_SUCCESSES = 3;
/** Fewer hurt requests prove nothing of a route, and more show in the service as a whole. */
const ROUTE_TRACES = { least: 3, most: 12 };

/** The seconds from `first` up to now. */
interface Stretch {
  first: number;
  seconds: number;
  counts: Omit<Baseline, 'seconds'>;
  opensWithHurt: boolean;
}

/** One bout of unusual failure. */
export interface Episode {
  onsetSecond: number;
  /** Null if the service has failed so since we began to watch. */
  baseline: Baseline | null;
  lastSignSecond: number;
  lastSignAtMs: number;
  /** The highest that all its seconds together have reached. */
  surprise: number;
  /** The highest share and rate of each symptom. */
  worst: Record<Symptom, { share: number; perSecond: number }>;
}

export class Fault {
  episode: Episode | null = null;
  private lastWeight = 1;
  private baseline: Baseline = { failing: 0, repeating: 0, hurt: 0, ok: 0, seconds: 0 };

  /** The seconds before `fromSecond` are in the baseline, or were an episode, or were not watched. */
  constructor(
    public log: ServiceLog,
    private readonly estate: FailureLog,
    private fromSecond: number,
  ) {}

  get name(): string {
    return this.log.service.name;
  }

  /** All that is known of the service apart from its episodes. */
  usual(nowSecond: number): Baseline {
    return this.episode?.baseline ?? this.withSeconds(this.fromSecond, nowSecond);
  }

  /** `isOpen`: an incident depends on the episode. */
  update(background: Background, isOpen: boolean, nowMs: number): void {
    const { episode } = this;
    if (episode && (episode.baseline || isOpen)) this.lookForSigns(episode, background, nowMs);
    else this.episode = this.findEpisode(background, nowMs);
  }

  /** How far beyond chance these counts of the episode are. */
  surprise(symptom: Symptom, counts: Stretch['counts'], seconds: number, background: Background): number {
    const baseline = this.episode?.baseline ?? NO_BASELINE;
    return surpriseOf(symptom, counts, seconds, baseline, doubted(background, baseline));
  }

  /** The same for the one route that it hurts most, which the rest of a busy service's traffic would hide. */
  surpriseOfRoute(first: number, onsetSecond: number, background: Background): number {
    const hurtIn = (from: number, last?: number) =>
      this.log.failures.between(from, last).flatMap(({ entries }) => [...entries]);
    const tracesOf = (hurt: ReturnType<typeof hurtIn>) => sumOf(hurt, ([, { hurtTraces }]) => hurtTraces);
    const [worst] = [...groupBy(hurtIn(first), ([endpoint]) => endpoint)].sort(
      ([, a], [, b]) => tracesOf(b) - tracesOf(a),
    );
    if (!worst) return 0;
    const [route, hurt] = worst;
    const volume = this.estate.of(route.service).entries.get(route)?.volume;
    const hits = tracesOf(hurt);
    const now = { hits, trials: Math.max(hits, (volume?.total(first).all ?? 0) / this.weight) };
    const earlier = tracesOf(hurtIn(0, onsetSecond - 1).filter(([endpoint]) => endpoint === route));
    const ok = (volume?.total(0, onsetSecond - 1).ok ?? 0) / this.weight;
    const before = { ...NO_BASELINE, failing: earlier, hurt: earlier, ok };
    const usual = withPrior('hurt', before, doubted(background, this.episode?.baseline ?? NO_BASELINE));
    return hits > now.trials / 2 ? surpriseBetweenShares(now, usual) : 0;
  }

  /** Whether calls have been seen to succeed since the last sign, and few to fail. Silence is no recovery. */
  hasRecovered(nowSecond: number): boolean {
    if (!this.episode) return true;
    const { lastSignSecond, baseline } = this.episode;
    const isWellAfter = (second: number, failingPerSuccess: number) => {
      const { ok, repeating } = this.countsIn(second + 1, nowSecond);
      const usual = baseline ? (baseline.repeating / baseline.seconds) * (nowSecond - second) : 0;
      return ok >= MIN_SUCCESSES && repeating <= Math.max(ok * failingPerSuccess, RATE_FACTOR * usual);
    };
    // The fault's last failures may be too few to count as a sign, and still outnumber sparse successes.
    return isWellAfter(lastSignSecond, 1 / 4) || isWellAfter(lastSignSecond + EXPORT_ROUND_SECONDS, 0);
  }

  /** Whether hardly a call or a retry has succeeded since the first failure that is still remembered. */
  isDown(nowSecond: number): boolean {
    const first = this.log.failures.rows.find(({ traces }) => traces.failing > 0);
    if (!first) return false;
    const { failing, repeating } = this.countsIn(first.second, nowSecond);
    const { ok } = this.countsIn(first.second + 1, nowSecond);
    return repeating >= Math.max(2, DOWN_SHARE * failing) && ok <= (1 - DOWN_SHARE) * failing;
  }

  hasFailedSince(): boolean {
    const rows = this.episode ? this.log.failures.between(this.episode.lastSignSecond + 1) : [];
    return rows.some(({ traces }) => traces.repeating > 0);
  }

  /** Its seconds are left out of the baseline, unless they are all that we know. */
  endEpisode(wasIncident: boolean): void {
    const { episode } = this;
    this.episode = null;
    if (!episode || !(episode.baseline || wasIncident)) return;
    this.baseline = episode.baseline ?? this.baseline;
    this.fromSecond = episode.lastSignSecond + 1;
  }

  /** Takes up what a collector knew before it restarted. */
  restore(baseline: Baseline): void {
    if (this.baseline.seconds === 0 && !this.episode?.baseline) this.baseline = baseline;
  }

  /** Call it at least once a minute. */
  age(nowSecond: number): void {
    const last = nowSecond - BASELINE_AGE_SECONDS;
    if (this.episode?.baseline || last < this.fromSecond) return;
    const first = Math.max(this.fromSecond, nowSecond - HISTORY_SECONDS);
    const kept = Math.exp(-(last - first + 1) / BASELINE_MEMORY_SECONDS);
    for (const key of [...SYMPTOMS, 'ok', 'seconds'] as const) this.baseline[key] *= kept;
    this.baseline = this.withSeconds(first, last);
    this.fromSecond = last + 1;
  }

  /** The onset is the second from which the failures are least like those before. */
  private findEpisode(background: Background, nowMs: number): Episode | null {
    const nowSecond = secondOf(nowMs);
    const first = Math.max(this.fromSecond, nowSecond - HISTORY_SECONDS);
    const all = this.withSeconds(first, nowSecond);
    let best: { stretch: Stretch; before: Baseline } | null = null;
    let most = ONSET_SURPRISE;
    for (const stretch of this.stretchesFrom(first, nowSecond)) {
      const before = { ...all, seconds: all.seconds - stretch.seconds };
      for (const key of [...SYMPTOMS, 'ok'] as const)
        before[key] = Math.max(0, all[key] - stretch.counts[key]);
      const surprise = Math.max(
        maxOf(SYMPTOMS, (symptom) =>
          surpriseOf(symptom, stretch.counts, stretch.seconds, before, background),
        ),
        mayBeRoute(stretch) ? this.surpriseOfRoute(stretch.first, stretch.first, background) : 0,
      );
      if (surprise < most) continue;
      most = surprise;
      best = { stretch, before };
    }
    if (!best) return null;
    const { stretch, before } = best;
    const none = () => ({ share: 0, perSecond: 0 });
    const episode: Episode = {
      onsetSecond: stretch.first,
      baseline: before.seconds >= MIN_BASELINE_SECONDS ? before : null,
      lastSignSecond: stretch.first,
      lastSignAtMs: Number.NEGATIVE_INFINITY,
      surprise: most,
      worst: { failing: none(), repeating: none(), hurt: none() },
    };
    this.noteSign(episode, stretch);
    return episode;
  }

  private lookForSigns(episode: Episode, background: Background, nowMs: number): void {
    const baseline = episode.baseline ?? NO_BASELINE;
    const isSign = ({ counts, seconds }: Stretch, symptom: Symptom) => {
      const hits = counts[symptom];
      const watched = Math.max(seconds, EXPORT_ROUND_SECONDS);
      const usualRate = baseline[symptom] / Math.max(1, baseline.seconds);
      if (hits === 0 || hits < RATE_FACTOR * usualRate * seconds) return false;
      const worst = episode.worst[symptom];
      const usual = withPrior(symptom, baseline, background);
      const share = Math.max(usual.hits / usual.trials, worstShareOf(episode, symptom) / SUBSIDED);
      const rate = Math.max(usualRate, worst.perSecond / SUBSIDED);
      return (
        surpriseOfShare({ hits, trials: counts.failing + counts.ok }, share) >= SIGN_SURPRISE ||
        (rate > 0 && episode.baseline !== null && surpriseOfCount(hits, rate * watched) >= SIGN_SURPRISE)
      );
    };
    const sign = this.stretchesFrom(episode.lastSignSecond + 1, secondOf(nowMs)).findLast(
      (stretch) =>
        SYMPTOMS.some((symptom) => isSign(stretch, symptom)) ||
        (mayBeRoute(stretch) &&
          this.surpriseOfRoute(stretch.first, episode.onsetSecond, background) >= ONSET_SURPRISE),
    );
    if (sign) this.noteSign(episode, sign);
    this.followProof(episode, background, secondOf(nowMs));
  }

  /** Sparse failures prove nothing one by one. They are a sign for as long as they add to the proof of the whole. */
  private followProof(episode: Episode, background: Background, nowSecond: number): void {
    const { onsetSecond: first, baseline } = episode;
    const seconds = nowSecond - first + 1;
    // Against a past that was too short to show them, everyday failures would add to it for ever.
    if (!baseline || baseline.seconds < SHORT_BASELINE_SECONDS || seconds > HISTORY_SECONDS) return;
    const counts = this.countsIn(first, nowSecond);
    const surprise = maxOf(SYMPTOMS, (symptom) => surpriseOf(symptom, counts, seconds, baseline, background));
    if (surprise <= episode.surprise) return;
    episode.surprise = surprise;
    this.noteSign(episode, { first, seconds, counts, opensWithHurt: false });
  }

  private noteSign(episode: Episode, { first, seconds, counts }: Stretch): void {
    const rows = this.log.failures.between(first).filter(({ traces }) => traces.failing > 0);
    episode.lastSignSecond = maxOf(rows, ({ second }) => second);
    episode.lastSignAtMs = Math.max(
      episode.lastSignAtMs,
      maxOf(rows, ({ grewAtMs }) => grewAtMs),
    );
    for (const symptom of SYMPTOMS) {
      const worst = episode.worst[symptom];
      worst.share = Math.max(worst.share, counts[symptom] / (counts.failing + counts.ok));
      worst.perSecond = Math.max(worst.perSecond, counts[symptom] / Math.max(seconds, EXPORT_ROUND_SECONDS));
    }
  }

  /** One for each second that has failures, shortest first. */
  private stretchesFrom(first: number, nowSecond: number): Stretch[] {
    const stretches: Stretch[] = [];
    const volume = this.log.volume.between(first);
    const counts = { failing: 0, repeating: 0, hurt: 0, ok: 0 };
    for (const row of this.log.failures.between(first).reverse()) {
      if (row.traces.failing === 0) continue;
      while ((volume.at(-1)?.second ?? first - 1) >= row.second) counts.ok += volume.pop()?.ok ?? 0;
      for (const symptom of SYMPTOMS) counts[symptom] += row.traces[symptom];
      counts.ok -= slowIn(row);
      const ok = Math.max(0, counts.ok) / this.weight;
      stretches.push({
        first: row.second,
        seconds: nowSecond - row.second + 1,
        counts: { ...counts, ok },
        opensWithHurt: row.traces.hurt > 0,
      });
    }
    return stretches;
  }

  /** Successes are counted as so many traces of the failing ones' weight. */
  countsIn(first: number, last: number): Stretch['counts'] {
    const rows = this.log.failures.between(first, last);
    const total = (symptom: Symptom) => sumOf(rows, ({ traces }) => traces[symptom]);
    const ok = Math.max(0, this.log.volume.total(first, last).ok - sumOf(rows, slowIn)) / this.weight;
    return { failing: total('failing'), repeating: total('repeating'), hurt: total('hurt'), ok };
  }

  /** The mean run of seconds with no failing trace, in the last minute of the episode. */
  get gapMs(): number {
    if (!this.episode) return 0;
    const { onsetSecond, lastSignSecond: last } = this.episode;
    const first = Math.max(onsetSecond, last - 59);
    const seconds = last - first + 1;
    return 1000 * Math.max(0, seconds / Math.max(1, this.countsIn(first, last).failing) - 1);
  }

  /** How many traces each failing one stands for. */
  get weight(): number {
    const traces = this.log.failures.rows.findLast((row) => row.traces.failing > 0)?.traces;
    if (traces) this.lastWeight = traces.weight / traces.failing;
    return this.lastWeight;
  }

  private withSeconds(first: number, last: number): Baseline {
    const sum = { ...this.countsIn(first, last), seconds: Math.max(0, last - first + 1) };
    for (const key of [...SYMPTOMS, 'ok', 'seconds'] as const) sum[key] += this.baseline[key];
    return sum;
  }
}

const NO_BASELINE: Baseline = { failing: 0, repeating: 0, hurt: 0, ok: 0, seconds: 0 };

function mayBeRoute({ counts: { hurt }, opensWithHurt }: Stretch): boolean {
  return opensWithHurt && hurt >= ROUTE_TRACES.least && hurt <= ROUTE_TRACES.most;
}

function slowIn({ roots }: FailureRow): number {
  let slow = 0;
  for (const counts of roots.values()) slow += counts.slow;
  return slow;
}

/** A grave symptom that the episode has barely shown is measured against the one before it. */
function worstShareOf({ worst }: Episode, symptom: Symptom): number {
  return Math.max(worst[symptom].share, worst.repeating.share || worst.failing.share);
}

/**
 * Behind a sampler that keeps errors, a service's everyday failures may be grave ones, however rare those are
 * elsewhere. So beside a short past, the estate's word counts no more for a grave symptom than for a plain failure.
 */
function doubted(background: Background, { seconds }: Baseline): Background {
  const { failing, repeating } = background;
  const isShort = seconds > 0 && seconds < SHORT_BASELINE_SECONDS;
  return isShort && failing - repeating >= LEAST_BIASED_SHARE
    ? { failing, repeating: failing, hurt: failing }
    : background;
}

/** The estate speaks for a service until the service has failures of its own to show. */
function withPrior(symptom: Symptom, before: Baseline, background: Background) {
  const trials = Math.min(MAX_PRIOR_TRIALS, PRIOR_HITS / background[symptom]) / (1 + before[symptom]) ** 2;
  return { hits: before[symptom] + PRIOR_HITS, trials: before.failing + before.ok + Math.max(1, trials) };
}

/**
 * A sampler that keeps errors lets many more of a service's successes through while something else in its traces is
 * failing. When that ends, its everyday errors seem a larger share. So its past is given no more calls than it has now.
 */
function comparableSuccesses(
  before: Baseline,
  calls: number,
  seconds: number,
  background: Background,
): number {
  if (background.failing < LEAST_BIASED_SHARE || seconds <= EXPORT_ROUND_SECONDS) return before.ok;
  return Math.min(before.ok, (calls * before.seconds) / (seconds - EXPORT_ROUND_SECONDS));
}

/** By its share or, where a sampler leaves few successes to make a share with, by its rate. */
function surpriseOf(
  symptom: Symptom,
  counts: Stretch['counts'],
  seconds: number,
  before: Baseline,
  background: Background,
): number {
  const hits = counts[symptom];
  if (hits === 0) return 0;
  const now = { hits, trials: counts.failing + counts.ok };
  const comparable = { ...before, ok: comparableSuccesses(before, now.trials, seconds, background) };
  const ofShare = surpriseBetweenShares(now, withPrior(symptom, comparable, background));
  // Exports come in rounds, so a few seconds may hold the traffic of a whole round.
  const rate = { hits, trials: Math.max(seconds, EXPORT_ROUND_SECONDS) };
  const usual = { hits: before[symptom] + PRIOR_HITS, trials: before.seconds };
  const isFaster = hits * usual.trials >= RATE_FACTOR * usual.hits * rate.trials;
  return isFaster ? Math.max(ofShare, surpriseBetweenRates(rate, usual)) : ofShare;
}
