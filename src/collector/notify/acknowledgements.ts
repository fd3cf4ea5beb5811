/** Who has taken each incident on. Acknowledgements stand until the incident pages again. */
import type { Incident } from '../../analysis/incident.js';
import type { AuditEntry, Signature, TimelineEntry } from '../api-types.js';
import type { Collection } from '../store/collection.js';
import type { Store } from '../store/store.js';
import { signedEntry } from './silences.js';

interface AcknowledgementRecord {
  /** The incident's. */
  id: string;
  signatures: Signature[];
  isStanding: boolean;
  /** Where in `signatures` those since the last page begin. Without it, only the last one stands. */
  standingFrom?: number;
}

export class Acknowledgements {
  private readonly records: Collection<AcknowledgementRecord>;

  constructor(store: Store) {
    this.records = store.collection('acknowledgements');
  }

  /** Oldest first. */
  standing({ id }: Incident): Signature[] {
    const record = this.records.get(id);
    return record?.isStanding ? record.signatures.slice(record.standingFrom ?? -1) : [];
  }

  /** The same person's, with the same words, counts once. */
  add(incident: Incident, signature: Signature): void {
    const standing = this.standing(incident);
    if (standing.some(({ by, reason }) => by === signature.by && reason === signature.reason)) return;
    const earlier = this.records.get(incident.id)?.signatures ?? [];
    const standingFrom = earlier.length - standing.length;
    this.records.put({
      id: incident.id,
      signatures: [...earlier, signature],
      isStanding: true,
      standingFrom,
    });
  }

  /** An escalation or a relapse is a new page, which someone has to take again. */
  lapse({ id }: Incident): void {
    const record = this.records.get(id);
    if (record) this.records.put({ ...record, isStanding: false });
  }

  timelineOf(incident: Incident): TimelineEntry[] {
    return this.auditOf(incident, 'the incident').map(({ atMs, text }) => ({
      atMs,
      text,
      kind: 'acknowledgement',
    }));
  }

  auditOf({ id, rootCause }: Incident, subject = `the incident at ${rootCause}`): AuditEntry[] {
    return (this.records.get(id)?.signatures ?? []).map((signature) =>
      signedEntry('acknowledged', rootCause, signature, `acknowledged ${subject}`),
    );
  }

  prune(isKept: (incidentId: string) => boolean): void {
    for (const { id } of this.records.values()) if (!isKept(id)) this.records.delete(id);
  }
}
