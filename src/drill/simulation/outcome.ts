/** What a comparison showed, in sentences. It leads the report of a topology that has no `lesson` of its own. */

import { groupBy } from '../../analysis/lists.js';
import { formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { type Comparison, faultName } from './comparison.js';
import type { SimulatedFaultScore } from './scoring.js';

function describeRecovery(recoveryMs: SimulatedFaultScore['recoveryMs']): string {
  if (recoveryMs === undefined) return '';
  if (recoveryMs === null) return ', and does not recover';
  return recoveryMs === 0 ? ', and recovers at once' : `, and recovers in ${formatDuration(recoveryMs)}`;
}

export function describeOutcome(comparison: Comparison): string {
  const { faults, variants, watch } = comparison;
  const sentences = (variants[0]?.faults ?? []).map((_, i) => {
    const outcomeOf = ({ faults: scores }: (typeof variants)[number]) => {
      const { success, load, recoveryMs } = scores[i] as SimulatedFaultScore;
      return `serves ${formatShare(success)} of users with ${formatTimes(load)} load on ${faults[i]?.watch ?? watch}${describeRecovery(recoveryMs)}`;
    };
    // Variants with the same outcome share one clause.
    const clauses = [...groupBy(variants, outcomeOf)].map(
      ([outcome, alike]) =>
        `${alike.length > 1 ? 'each of ' : ''}${alike.map(({ name }) => `"${name}"`).join(' and ')} ${outcome}`,
    );
    const when =
      ['Over the run', 'In the fault'][faults.length] ?? `In ${faultName(comparison, i).toLowerCase()}`;
    return `${when}, ${clauses.join('; ')}.`;
  });
  return sentences.join(' ');
}
