/** The evidence over a period, as the API gives it. */
import { groupBy, minOf, sumOf } from '../../analysis/lists.js';
import type { EvidencePeriod, Measured, ProtectionAnswer, ProtectionRow, ReasonCount } from '../api-types.js';
import { agentConfig } from './agent-config.js';
import { type EvidenceRecord, isMixed } from './evidence.js';
import { addTally, bucketsWithin, type ProtectionTally, periodStartMs, type ReasonKey } from './tally.js';
import { type ProtectionFigures, verdictOf } from './verdict.js';

/** Spans from before a restart with a new file can settle this long after those from after it. */
const SETTLING_MS = 15_000;
/** An address that has had no calls for this long, while its named entry has, has been replaced by that entry. */
const ROLLOUT_MS = 10 * 60_000;

export function protectionOver(
  period: EvidencePeriod,
  records: EvidenceRecord[],
  nowMs: number,
): ProtectionAnswer {
  const rows = [...groupBy(records, ({ service }) => service).values()].flatMap((own) => {
    const judged = [...groupBy(own, (record) => successorOf(record, own) ?? record)].flatMap(
      ([record, parts]) => {
        const buckets = parts.flatMap((part) => bucketsWithin(part.buckets[period], period, nowMs));
        const tallies = [...groupBy(buckets, ({ startMs }) => startMs).values()].map((same) =>
          sumOfTallies(same.map(({ tally }) => tally)),
        );
        if (tallies.length === 0) return [];
        const figures = figuresOf(record, tallies);
        return [{ record, row: { ...figures, verdict: verdictOf(figures, tallies) } }];
      },
    );
    const config = agentConfig(judged);
    return judged.map(({ row }): ProtectionRow => ({ ...row, config }));
  });
  const isCostly = (row: ProtectionRow) => Number(row.verdict.kind === 'costly');
  rows.sort((a, b) => isCostly(b) - isCostly(a) || b.loadSaved - a.loadSaved || b.attempts - a.attempts);
  const firstMs = minOf(records, ({ firstSeenAtMs }) => firstSeenAtMs);
  return { period, coveredFromMs: Math.max(Math.min(firstMs, nowMs), periodStartMs(period, nowMs)), rows };
}

/**
 * When the agent's file gives an address a name, its calls go on under a new record. This finds that record. One that
 * still gets calls has no successor, since the file may name only some paths of the address.
 */
function successorOf(record: EvidenceRecord, sameService: EvidenceRecord[]): EvidenceRecord | undefined {
  if (record.isConfigured) return undefined;
  return sameService.find(
    (named) =>
      named.isConfigured &&
      named.addresses.some((address) => record.addresses.includes(address)) &&
      record.seenAtMs <= Math.max(named.firstSeenAtMs + SETTLING_MS, named.seenAtMs - ROLLOUT_MS),
  );
}

function sumOfTallies(tallies: ProtectionTally[]): ProtectionTally {
  return tallies.reduce(addTally, {});
}

/** Sampled counts have fractions. Each total is the sum of its rounded parts, so that the figures add up. */
function figuresOf(record: EvidenceRecord, tallies: ProtectionTally[]): ProtectionFigures {
  const { service, dependency, mode, callees, isConfigured } = record;
  const tally = sumOfTallies(tallies);
  const total = (counter: keyof ProtectionTally) => Math.round(tally[counter] ?? 0);
  const reasons = Object.keys(tally)
    .filter((counter) => counter.startsWith('would:'))
    .map((counter) => {
      const key = counter.slice('would:'.length) as ReasonKey;
      const [action, reason] = key.split(':') as [ReasonCount['action'], string];
      return { action, reason, count: total(`would:${key}`), succeeded: total(`succeeded:${key}`) };
    })
    .sort((a, b) => b.count - a.count);
  const would = (wanted: ReasonCount['action']) =>
    sumOf(reasons, ({ action, count }) => (action === wanted ? count : 0));
  const [wouldHold, wouldDeny, wouldRefuse] = [would('hold'), would('deny'), would('refuse')];
  const loadSaved = wouldDeny + wouldRefuse;
  const wouldSend = Math.max(wouldHold, total('attempts') - loadSaved);
  const together = tallies.filter(({ calls, protectedCalls }) => calls && protectedCalls);
  return {
    service,
    dependency,
    callees: callees ?? (dependency === null || isConfigured ? [] : [dependency]),
    mode,
    isMixed: isMixed(record),
    calls: total('calls'),
    attempts: wouldSend + loadSaved,
    failures: total('failures'),
    wouldSend,
    wouldHold,
    wouldDeny,
    wouldRefuse,
    reasons,
    usersCost: total('lost'),
    loadSaved,
    enforced: {
      attempts: total('protectedAttempts'),
      held: total('held'),
      denied: total('denied'),
      refused: total('refused'),
    },
    deniedByOrder: total('deniedByOrder'),
    measured: measuredIn(isMixed(record) && together.length > 0 ? sumOfTallies(together) : tally),
  };
}

/** Failed calls = calls − successful attempts, since a call succeeds at most once. */
function measuredIn(tally: ProtectionTally): ProtectionRow['measured'] {
  const measured = (calls = 0, attempts = 0, successes = 0): Measured | null =>
    calls > 0
      ? {
          calls: Math.round(calls),
          attempts: Math.round(attempts),
          failedCalls: Math.max(0, Math.round(calls - successes)),
        }
      : null;
  return {
    observe: measured(tally.calls, tally.attempts, (tally.attempts ?? 0) - (tally.failures ?? 0)),
    protect: measured(tally.protectedCalls, tally.protectedAttempts, tally.protectedSuccesses),
  };
}
