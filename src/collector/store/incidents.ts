import { blankIncident, type Incident } from '../../analysis/incident.js';
import type { Collection } from './collection.js';
import type { StoreSettings } from './settings.js';
import type { Store } from './store.js';

export class StoredIncidents {
  private readonly records: Collection<Incident>;

  constructor(store: Store) {
    this.records = store.collection('incidents');
    // An earlier release did not record every field of today's. Those that it lacks take their blank values.
    for (const stored of this.records.values())
      Object.assign(stored, {
        ...blankIncident(stored.id, stored.rootCause, stored.detectedAtMs),
        ...stored,
      });
  }

  get(id: string): Incident | undefined {
    return this.records.get(id);
  }

  /** Firing first, then newest first. */
  all(): Incident[] {
    const rank = (incident: Incident) => Number(incident.status === 'resolved');
    return this.records.values().sort((a, b) => rank(a) - rank(b) || b.detectedAtMs - a.detectedAtMs);
  }

  put(incident: Incident): void {
    this.records.put(incident);
  }

  /** A firing incident always stays, and does not count towards `maxIncidents`. */
  prune({ retention, maxIncidents }: StoreSettings, nowMs: number): void {
    const resolved = this.all().filter(({ status }) => status === 'resolved');
    for (const [index, { id, resolvedAtMs }] of resolved.entries())
      if (index >= maxIncidents || nowMs - (resolvedAtMs ?? nowMs) > retention) this.records.delete(id);
  }
}
