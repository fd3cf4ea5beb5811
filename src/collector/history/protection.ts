/** The evidence over a period, as the API gives it. */
import type { Period, ProtectionAnswer, ProtectionRow, ReasonCount } from '../api-types.js';
import { agentConfig } from './agent-config.js';
import type { EvidenceRecord } from './evidence.js';
import { addTally, bucketsWithin, periodStartMs, type ReasonKey, type Tally } from './tally.js';
import { verdictOf } from './verdict.js';

export function protectionOver(period: Period, records: EvidenceRecord[], nowMs: number): ProtectionAnswer {
  const judged = records.flatMap((record) => {
    const tallies = bucketsWithin(record.buckets[period], period, nowMs).map(({ tally }) => tally);
    if (tallies.length === 0) return [];
    const figures = figuresOf(record, tallies.reduce(addTally, {}));
    const { addresses, isConfigured } = record;
    return [{ ...figures, addresses, isConfigured, verdict: verdictOf(figures, tallies) }];
  });
  const rows = judged.map((each): ProtectionRow => {
    const { addresses, isConfigured, ...row } = each;
    return { ...row, config: agentConfig(each, judged) };
  });
  const isCostly = (row: ProtectionRow) => Number(row.verdict.kind === 'costly');
  rows.sort((a, b) => isCostly(b) - isCostly(a) || b.loadSaved - a.loadSaved || b.attempts - a.attempts);
  const firstMs = records.reduce((least, { firstSeenAtMs }) => Math.min(least, firstSeenAtMs), nowMs);
  return { period, coveredFromMs: Math.max(firstMs, periodStartMs(period, nowMs)), rows };
}

function figuresOf(
  { service, dependency, mode }: EvidenceRecord,
  tally: Tally,
): Omit<ProtectionRow, 'verdict' | 'config'> {
  const total = (counter: keyof Tally) => Math.round(tally[counter] ?? 0);
  const reasons = Object.keys(tally)
    .filter((counter) => counter.startsWith('would:'))
    .map((counter) => {
      const key = counter.slice('would:'.length) as ReasonKey;
      const [action, reason] = key.split(':') as [ReasonCount['action'], string];
      return { action, reason, count: total(`would:${key}`), succeeded: total(`succeeded:${key}`) };
    })
    .sort((a, b) => b.count - a.count);
  return {
    service,
    dependency,
    mode,
    calls: total('calls'),
    attempts: total('attempts'),
    failures: total('failures'),
    wouldHold: reasons.reduce((sum, { action, count }) => sum + (action === 'hold' ? count : 0), 0),
    wouldDeny: dependency === null ? 0 : total('stopped'),
    wouldRefuse: dependency === null ? total('stopped') : 0,
    reasons,
    usersCost: total('lost'),
    loadSaved: total('stopped'),
    enforced: {
      attempts: total('protectedAttempts'),
      held: total('held'),
      denied: total('denied'),
      refused: total('refused'),
    },
  };
}
