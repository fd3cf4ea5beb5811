/** Picks the services worth a close look, so that a large and healthy fleet costs next to nothing. */
import type { Activity } from '../activity.js';
import { groupBy } from '../lists.js';
import { FAILING_SECOND_SHARE } from './history.js';

const MIN_FAILURES = 4;

/** Services whose requests or calls have failed lately, their callees, and all that lead to either. */
export function servicesOfInterest({ flows, arrivals }: Pick<Activity, 'flows' | 'arrivals'>): Set<string> {
  const failures = new Map<string, number>();
  const count = (service: string, failed: number, tried: number) => {
    if (failed >= FAILING_SECOND_SHARE * tried) failures.set(service, (failures.get(service) ?? 0) + failed);
  };
  for (const { caller, seconds } of flows)
    for (const { attempts, failures, denied } of seconds) count(caller, failures + denied, attempts + denied);
  for (const { service, seconds } of arrivals)
    for (const { requests, failures } of seconds) count(service, failures, requests);

  const troubled = new Set(
    [...failures].flatMap(([service, failed]) => (failed >= MIN_FAILURES ? [service] : [])),
  );
  if (troubled.size === 0) return troubled;
  const services = new Set(troubled);
  for (const { caller, callee } of flows) if (troubled.has(caller)) services.add(callee);
  const byCallee = groupBy(flows, (flow) => flow.callee);
  for (const service of services) for (const { caller } of byCallee.get(service) ?? []) services.add(caller);
  return services;
}
