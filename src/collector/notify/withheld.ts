/**
 * The incidents whose changes a silence has kept from receivers, and what receivers last heard of each. With that, an
 * alert sent before the silence can still be resolved, and an incident that outlasts it is announced at its end.
 */
import type { Incident } from '../../analysis/incident.js';
import type { Transition } from '../../analysis/incidents/lifecycle/lifecycle.js';
import type { Collection } from '../store/collection.js';

interface WithheldIncident {
  id: string;
  /** The severity at which receivers know it, or null if it was never sent. */
  announced: Incident['severity'] | null;
}

export class Withheld {
  constructor(private readonly records: Collection<WithheldIncident>) {}

  /** Keeps a change to a firing incident from receivers. */
  add(change: Transition['change'], { id, severity }: Incident): void {
    // A relapse opens the same incident again, after receivers were told that it had ended. So `opened` always starts a
    // new record, and any other change keeps the first.
    if (change !== 'opened' && this.records.get(id)) return;
    const announced = change === 'opened' ? null : change === 'escalated' ? 'warning' : severity;
    this.records.put({ id, announced });
  }

  has({ id }: Incident): boolean {
    return this.records.get(id) !== undefined;
  }

  /** The incident as receivers know it, or null if they do not. */
  asAnnounced(incident: Incident): Incident | null {
    const record = this.records.get(incident.id);
    if (!record) return incident;
    return record.announced && { ...incident, severity: record.announced };
  }

  /** Stops withholding the incident, and returns the one change that brings receivers up to date. */
  release(incident: Incident): Transition['change'] {
    const known = this.asAnnounced(incident);
    this.records.delete(incident.id);
    if (!known) return 'opened';
    return known.severity === incident.severity ? 'updated' : 'escalated';
  }

  prune(isKept: (incidentId: string) => boolean): void {
    this.records.deleteWhere(({ id }) => !isKept(id));
  }
}
