import { isIgnored } from '../../analysis/incidents/thresholds.js';
import { covers } from '../notify/silences.js';
import type { Parts } from '../parts.js';

/**
 * The silenced names, both as they were typed and as spans spell them. A silence ignores letter case, but PromQL does
 * not, so a silence on `DB` must also be exported as `db`.
 */
export function silencedNames({ store, analysis, alerting }: Parts): string[] {
  const typed = alerting.silences.active(store.clock.nowMs()).map(({ dependency }) => dependency);
  if (typed.length === 0) return [];
  const lowerCase = new Set(typed.map((name) => name.toLowerCase()));
  const spelled = analysis.edges().flatMap(({ caller, callee }) => [caller, callee]);
  return [...new Set([...typed, ...spelled.filter((name) => lowerCase.has(name.toLowerCase()))])];
}

/**
 * The dependencies that are silenced or ignored, under each name that a calling agent may have for them: the address,
 * the callee's name, or an entry in its file. Prometheus rules on agents' metrics use these to stay quiet too.
 */
export function mutedDependencies({ settings, store, analysis, alerting, history }: Parts) {
  const silences = alerting.silences.active(store.clock.nowMs());
  const isMuted = (edge: { caller: string; callee: string }) =>
    isIgnored(settings.incidents, edge) || silences.some((silence) => covers(silence, edge.callee));
  const configured = history.configuredDependencies();
  const edges = analysis.edges().filter(isMuted);
  const muted = new Map<string, { service: string; dependency: string }>();
  for (const callee of new Set(edges.map((edge) => edge.callee)))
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
