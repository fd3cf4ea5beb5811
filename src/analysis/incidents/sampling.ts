/**
 * Allows for a sampler that keeps failing and slow traces, and only some of the others. Its mark is that calls seem
 * to multiply as soon as they fail. What it cannot distort is how many successes have gone missing, and how often a
 * retry fails, since a trace with a retry is always kept.
 */
import { type Failures, totalOf } from '../recent/failures.js';
import type { Background } from './fault.js';
import type { Failing } from './faults.js';
import { LEAST_BIASED_SHARE } from './thresholds.js';

/** With no past to compare with, it takes this share to suspect one. */
export const PLAINLY_BIASED_SHARE = 0.1;
/** It is taken to keep at least one healthy trace in this many. */
const MAX_HEALTHY_WEIGHT = 100;
/** Retries that succeed this often show that attempts fail at random, and not for what they ask. */
const RANDOM_RECOVERY_SHARE = 0.2;
const MIN_RETRIES = 20;
/** Traffic seldom grows this much at the moment that it begins to fail. */
const SUSPECT_GROWTH = 3;

/**
 * The weight that would explain a leap in calls as a sampler's doing. Where healthy traces show hardly an error, that
 * cannot be told from a real surge. So it holds back no page, and only makes the share of failing requests a floor.
 */
export function possibleWeightOf(fault: Failing, first: number, last: number): number {
  const { baseline } = fault.episode;
  if (!baseline) return 1;
  const { failing, ok } = fault.countsIn(first, last);
  const calls = ((baseline.ok + baseline.failing) / baseline.seconds) * (last - first + 1);
  if (failing <= SUSPECT_GROWTH * (calls + Math.sqrt(calls))) return 1;
  return calls > ok ? Math.min(MAX_HEALTHY_WEIGHT, failing / (calls - ok)) : MAX_HEALTHY_WEIGHT;
}

/** 1 if the counts can be taken as they are. Otherwise the weight that gives the least failure that they prove. */
export function healthyWeightOf(
  fault: Failing,
  { roots }: Failures,
  background: Background,
  first: number,
  last: number,
): number {
  const { baseline } = fault.episode;
  const { failing, ok } = fault.countsIn(first, last);
  const { retries, recoveries } = totalOf(roots.values());
  const seconds = last - first + 1;
  const usual = (count: number) => (baseline ? (count / baseline.seconds) * seconds : 0);
  const calls = usual((baseline?.ok ?? 0) + (baseline?.failing ?? 0));
  const usualShare = baseline ? baseline.failing / (baseline.failing + baseline.ok || 1) : 0;
  const mayBeBiased =
    background.failing + usualShare >= (baseline ? LEAST_BIASED_SHARE : PLAINLY_BIASED_SHARE);
  const hasMultiplied = failing + ok > 1.25 * calls + 2 * Math.sqrt(calls);
  // In a fair sample, retries fail at least as often as first attempts do.
  const failedRetries = Math.max(0, retries - recoveries) / fault.weight;
  const mostFailedRetries = (failedRetries + 3 * Math.sqrt(failedRetries) + 3) / (retries / fault.weight);
  const areRetriesLuckier = mostFailedRetries < failing / (failing + ok);
  if (!hasMultiplied || !(mayBeBiased || areRetriesLuckier)) return 1;

  const successes = usual(baseline?.ok ?? 0);
  const missing = successes > 0 ? (successes - ok - 2 * Math.sqrt(successes)) / successes : 0;
  const isRandom = retries >= MIN_RETRIES && recoveries >= RANDOM_RECOVERY_SHARE * retries;
  const share = Math.max(missing, isRandom ? (retries - recoveries - Math.sqrt(retries)) / retries : 0);
  const weight = share > 0 ? (failing * (1 - share)) / (share * (ok + 1)) : MAX_HEALTHY_WEIGHT;
  return Math.min(MAX_HEALTHY_WEIGHT, Math.max(1, weight));
}
