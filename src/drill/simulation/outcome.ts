/** What a comparison showed, in sentences. It leads the report of a topology that has no `lesson` of its own. */
import { formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { type Comparison, faultName } from './comparison.js';
import type { FaultScore } from './scoring.js';

function describeRecovery(recoveryMs: FaultScore['recoveryMs']): string {
  if (recoveryMs === undefined) return '';
  if (recoveryMs === null) return ', and does not recover';
  return recoveryMs === 0 ? ', and recovers at once' : `, and recovers in ${formatDuration(recoveryMs)}`;
}

export function describeOutcome(comparison: Comparison): string {
  const { faults, variants, watch } = comparison;
  const sentences = (variants[0]?.faults ?? []).map((_, i) => {
    // Variants with the same outcome share one clause.
    const namesByOutcome = new Map<string, string[]>();
    for (const { name, faults: scores } of variants) {
      const { success, load, recoveryMs } = scores[i] as FaultScore;
      const outcome = `serves ${formatShare(success)} of users with ${formatTimes(load)} load on ${faults[i]?.watch ?? watch}${describeRecovery(recoveryMs)}`;
      namesByOutcome.set(outcome, [...(namesByOutcome.get(outcome) ?? []), `"${name}"`]);
    }
    const clauses = [...namesByOutcome].map(
      ([outcome, names]) => `${names.length > 1 ? 'each of ' : ''}${names.join(' and ')} ${outcome}`,
    );
    const when =
      ['Over the run', 'In the fault'][faults.length] ?? `In ${faultName(comparison, i).toLowerCase()}`;
    return `${when}, ${clauses.join('; ')}.`;
  });
  return sentences.join(' ');
}
