/**
 * Estimates the weight of tail sampling: how many healthy calls each one seen stands for. A sampler that keeps all
 * failing traces, and only some of the others, makes calls seem to multiply as soon as they fail.
 *
 * Two things are not distorted by it: how many of the usual successes are missing, and how often a retry fails. Each
 * gives a lower bound `s` on the share that really fails, and so weight ≤ failing × (1 − s) / (s × ok).
 */
import type { FlowFailures } from '../../recent/failures.js';
import { type Background, KEPT_ERROR_SHARE, type SymptomCounts } from './health.js';

/**
 * With few successes the bound on the weight is very high. So `Sampling.likely` is capped at 10, and `Sampling.most` at
 * 100.
 */
const WEIGHT = { usual: 10, most: 100 };
/** With no baseline, a sampler is suspected only if this share of the estate's other traces fail. */
const PLAIN_ERROR_SHARE = 0.1;
/**
 * A sampler is assumed only if the calls seen have grown by a factor: `sampler` where other signs point to one, and
 * otherwise `surge`, which is more than real traffic is likely to grow.
 */
const GROWTH = { sampler: 1.25, surge: 3 };
/** If retries succeed this often, attempts fail at random, so the retries' share of failures holds for all attempts. */
const RANDOM = { retries: 8, recoveryShare: 0.2 };

export interface Sampling {
  /** The weight on which alerts are decided. Assuming the highest would keep real storms silent. */
  likely: number;
  /** The highest plausible weight. Figures that people see use it, so that they are lower bounds. */
  most: number;
}

/** `now` leaves out the traces that only continue a call from an earlier trace. */
export function estimateSampling(
  now: SymptomCounts,
  past: SymptomCounts | null,
  background: Background,
  { retries, recoveries }: FlowFailures,
): Sampling {
  const { failing, ok } = now;
  const usual = (key: 'ok' | 'failing') => (past ? (past[key] / past.seconds) * now.seconds : 0);
  const calls = usual('ok') + usual('failing');
  const keepsErrors = mayKeepErrors(background, past);
  const isRandom = retries >= RANDOM.retries && recoveries >= RANDOM.recoveryShare * retries;
  const growth = keepsErrors || isRandom ? GROWTH.sampler : past ? GROWTH.surge : Infinity;
  if (!(failing + ok > growth * calls + 2 * Math.sqrt(calls))) return { likely: 1, most: 1 };

  const missing = (usual('ok') - ok - 2 * Math.sqrt(usual('ok'))) / (usual('ok') || 1);
  const share = Math.max(0, missing, isRandom ? (retries - recoveries - Math.sqrt(retries)) / retries : 0);
  const most = Math.min(WEIGHT.most, Math.max(1, (failing * (1 - share)) / (share * (ok + 1))));
  return { likely: isRandom ? most : keepsErrors ? Math.min(WEIGHT.usual, most) : 1, most };
}

/** Whether so many traces fail in ordinary times that a sampler probably favours errors. */
export function mayKeepErrors(background: Background, past: SymptomCounts | null): boolean {
  if (!past) return background.failing >= PLAIN_ERROR_SHARE;
  return background.failing + past.failing / (past.failing + past.ok || 1) >= KEPT_ERROR_SHARE;
}
