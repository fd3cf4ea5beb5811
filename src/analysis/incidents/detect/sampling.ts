/**
 * The one estimate of tail sampling: how many healthy calls each one seen stands for. A sampler that keeps failing
 * traces, and only some of the others, makes calls seem to multiply as soon as they fail. It cannot distort how many
 * successes have gone missing, nor how often a retry fails, and each of those gives the least share `s` that fails:
 *
 *     weight ≤ failing × (1 − s) / (s × ok)
 */
import type { FlowFailures } from '../../recent/failures.js';
import { type Background, KEPT_ERROR_SHARE, type Tally } from './health.js';

/** With sparse successes the bound proves little. A sampler is then taken to keep one in 10, and at least one in 100. */
const WEIGHT = { usual: 10, most: 100 };
/** With no past to compare, it takes this share of failing traces elsewhere to suspect a sampler. */
const PLAIN_ERROR_SHARE = 0.1;
/** How far calls must multiply. Where nothing else points to a sampler, it may as well be a surge. */
const GROWTH = { sampler: 1.25, surge: 3 };
/** Retries that succeed this often show that attempts fail at random, and not for what they ask. */
const RANDOM = { retries: 8, recoveryShare: 0.2 };

export interface Sampling {
  /** What alerts are decided on. Assuming the worst would keep real storms silent. */
  likely: number;
  /** What figures are given by, so that they are floors. */
  most: number;
}

/** `now` leaves out the traces that only carry on with an earlier one. */
export function estimateSampling(
  now: Tally,
  past: Tally | null,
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

export function mayKeepErrors(background: Background, past: Tally | null): boolean {
  if (!past) return background.failing >= PLAIN_ERROR_SHARE;
  return background.failing + past.failing / (past.failing + past.ok || 1) >= KEPT_ERROR_SHARE;
}
