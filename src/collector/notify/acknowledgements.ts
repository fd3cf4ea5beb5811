/** Who has taken each incident on. Acknowledgements stand until the incident pages again. */
import type { Incident } from '../../analysis/incident.js';
import type { AuditEntry, Signature, TimelineEntry } from '../api-types.js';
import { signedEntry } from '../audit.js';
import type { Collection } from '../store/collection.js';

interface AcknowledgementRecord {
  /** The incident's id. */
  id: string;
  signatures: Signature[];
  isStanding: boolean;
  /** The index of the first signature since the last page. Format 2 lacks it, and there only the last one stands. */
  standingFrom?: number;
}

export class Acknowledgements {
  constructor(private readonly records: Collection<AcknowledgementRecord>) {}

  /** Oldest first. */
  standing({ id }: Incident): Signature[] {
    const record = this.records.get(id);
    return record?.isStanding ? record.signatures.slice(record.standingFrom ?? -1) : [];
  }

  /** A repeat by the same person, with the same reason, is ignored. */
  add(incident: Incident, signature: Signature): void {
    const standing = this.standing(incident);
    if (standing.some(({ by, reason }) => by === signature.by && reason === signature.reason)) return;
    const earlier = this.records.get(incident.id)?.signatures ?? [];
    const signatures = [...earlier, signature];
    this.records.put({
      id: incident.id,
      signatures,
      isStanding: true,
      standingFrom: earlier.length - standing.length,
    });
  }

  /** An escalation, a relapse or the end of a silence is a new page, which someone has to take again. */
  lapse({ id }: Incident): void {
    const record = this.records.get(id);
    if (record) this.records.put({ ...record, isStanding: false });
  }

  timelineOf(incident: Incident): TimelineEntry[] {
    const entries = this.auditOf(incident, 'the incident');
    return entries.map(({ atMs, text }) => ({ atMs, text, kind: 'acknowledgement' }));
  }

  auditOf({ id, rootCause }: Incident, subject = `the incident at ${rootCause}`): AuditEntry[] {
    return (this.records.get(id)?.signatures ?? []).map((signature) =>
      signedEntry('acknowledged', rootCause, signature, `acknowledged ${subject}`),
    );
  }

  prune(isKept: (incidentId: string) => boolean): void {
    this.records.deleteWhere(({ id }) => !isKept(id));
  }
}
