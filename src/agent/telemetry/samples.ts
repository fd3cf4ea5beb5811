// Reads this process's counts as samples, and adds up those of several processes.
import { AGENT_METRICS } from '../../conventions/agent-metrics.js';
import { BREAKER_STATES, HOLD_OUTCOMES } from '../../conventions/reasons.js';
import { systemClock } from '../../policy/clock.js';
import { configurationFaults } from '../config/load.js';
import { settings } from '../config/settings.js';
import { defenceSamples } from '../defences/counts.js';
import { faultsByHook } from '../faults.js';
import { allDependencies, type Dependency, MOST_DEPENDENCIES } from '../outbound/dependencies.js';
import { unscopedFailures } from '../outbound/failed-calls.js';
import { socketSamples } from '../outbound/sockets/counts.js';
import type { MetricKey, Sample } from './sample.js';

const MOST_MERGED_SERIES = MOST_DEPENDENCIES * 40;

export function localSamples(): Sample[] {
  const nowMs = systemClock.nowMs();
  unscopedFailures.expire(nowMs);
  const samples: Sample[] = [{ metric: 'info', labels: { mode: settings().mode }, values: [1] }];
  samples.push({ metric: 'configFaults', labels: {}, values: [configurationFaults().length] });
  for (const dependency of allDependencies()) samples.push(...samplesOf(dependency, nowMs));
  for (const [hook, count] of faultsByHook)
    samples.push({ metric: 'faults', labels: { hook }, values: [count] });
  return samples.concat(defenceSamples(), socketSamples());
}

function samplesOf({ name: dependency, tally, guard, mode }: Dependency, nowMs: number): Sample[] {
  const sample = (metric: MetricKey, ...values: number[]): Sample => ({
    metric,
    labels: { dependency },
    values,
  });
  const { calls, retries } = tally.lastMinute(nowMs);
  const samples = [
    sample('calls', tally.calls),
    sample('attempts', tally.attempts),
    sample('retries', tally.retries),
    sample('retryRatio', retries / Math.max(1, calls), retries, calls),
    sample('attemptsPerCall', tally.attemptsPerCall.sum, ...tally.attemptsPerCall.counts),
    sample('deadlineRemaining', tally.deadlineRemaining.sum, ...tally.deadlineRemaining.counts),
    sample('heldSeconds', tally.heldSeconds.sum, ...tally.heldSeconds.counts),
    sample('breakerState', BREAKER_STATES.indexOf(guard.breakerState(nowMs))),
    sample('credit', Math.round(guard.credit(nowMs) * 10) / 10),
    sample('queuedCalls', guard.queue.size),
  ];
  if (guard.limit.size < Infinity) samples.push(sample('outboundLimit', Math.ceil(guard.limit.size)));
  samples.push({ metric: 'info', labels: { mode, dependency }, values: [1] });
  for (const outcome of HOLD_OUTCOMES)
    samples.push({ metric: 'held', labels: { dependency, outcome }, values: [tally.held[outcome]] });
  const tokens = guard.budgetTokens(nowMs);
  if (Number.isFinite(tokens)) samples.push(sample('budgetTokens', Math.round(tokens * 1000) / 1000));
  for (const [reason, { enforced, shadow, shadowSucceeded }] of tally.denials) {
    const denied = (isEnforced: string, ...values: number[]) =>
      samples.push({ metric: 'denied', labels: { dependency, reason, enforced: isEnforced }, values });
    if (enforced) denied('true', enforced);
    if (shadow) denied('false', shadow, shadowSucceeded);
  }
  return samples;
}

/** Counts add up. Of the breakers and budgets, the worst is shown. */
export function mergeSamples(samples: readonly Sample[]): Sample[] {
  const merged = new Map<string, Sample>();
  for (const sample of samples) {
    const key = JSON.stringify([sample.metric, sample.labels]);
    const other = merged.get(key);
    if (other) merged.set(key, { ...sample, values: combine(sample.metric, sample.values, other.values) });
    else if (merged.size < MOST_MERGED_SERIES) merged.set(key, sample);
  }
  return [...merged.values()];
}

function combine(metric: MetricKey, a: readonly number[], b: readonly number[]): number[] {
  if (
    metric === 'breakerState' ||
    metric === 'info' ||
    metric === 'configFaults' ||
    metric === 'unseenClients'
  )
    return [Math.max(...a, ...b)];
  if (metric === 'budgetTokens' || metric === 'credit') return [Math.min(...a, ...b)];
  const sums = a.map((value, index) => value + (b[index] ?? 0));
  const [, retries = 0, calls = 0] = sums;
  return metric === 'retryRatio' ? [retries / Math.max(1, calls), retries, calls] : sums;
}

export function isGauge({ metric }: Sample): boolean {
  return AGENT_METRICS[metric].type === 'gauge';
}
