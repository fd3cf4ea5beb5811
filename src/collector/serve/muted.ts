/** The names by which agents know the dependencies that nobody is to be paged about, for rules on agents' metrics. */
import type { Analysis } from '../../analysis/analysis.js';
import type { EvidenceRecord } from '../history/evidence.js';

export interface MutedSources {
  analysis: Pick<Analysis, 'edges' | 'addressesOf'>;
  /** It holds the names that agents' files give to addresses. */
  evidence: EvidenceRecord[];
  isMuted(edge: { caller: string; callee: string }): boolean;
}

export function mutedDependencies({
  analysis,
  evidence,
  isMuted,
}: MutedSources): { service: string; dependency: string }[] {
  const configured = evidence.filter(({ isConfigured }) => isConfigured);
  const muted = new Map<string, { service: string; dependency: string }>();
  for (const callee of new Set(
    analysis
      .edges()
      .filter(isMuted)
      .map((edge) => edge.callee),
  ))
    for (const { caller, service, address } of analysis.addressesOf(callee)) {
      if (!isMuted({ caller, callee })) continue;
      const names = configured.flatMap((record) =>
        record.service === caller && record.addresses.includes(address) ? (record.dependency ?? []) : [],
      );
      for (const dependency of [address, callee, ...names])
        muted.set(`${service}\n${dependency}`, { service, dependency });
    }
  return [...muted.values()];
}
