/** Who has taken each incident on. The first acknowledgement stands until the incident pages again. */
import type { Incident } from '../../analysis/incident.js';
import type { Signature, TimelineEntry } from '../api-types.js';
import type { Collection } from '../store/collection.js';
import type { Store } from '../store/store.js';
import { sentenceOf } from './silences.js';

export class Acknowledgements {
  private readonly records: Collection<{ id: string; signatures: Signature[]; isStanding: boolean }>;

  constructor(store: Store) {
    this.records = store.collection('acknowledgements');
  }

  standing({ id }: Incident): Signature | undefined {
    const record = this.records.get(id);
    return record?.isStanding ? record.signatures.at(-1) : undefined;
  }

  /** Returns false if one already stands. */
  add({ id }: Incident, signature: Signature): boolean {
    const { signatures = [], isStanding = false } = this.records.get(id) ?? {};
    if (!isStanding) this.records.put({ id, signatures: [...signatures, signature], isStanding: true });
    return !isStanding;
  }

  /** An escalation or a relapse is a new page, which someone has to take again. */
  lapse({ id }: Incident): void {
    const record = this.records.get(id);
    if (record) this.records.put({ ...record, isStanding: false });
  }

  timelineOf({ id }: Incident): TimelineEntry[] {
    return (this.records.get(id)?.signatures ?? []).map((signature) => ({
      atMs: signature.atMs,
      kind: 'acknowledgement',
      text: sentenceOf(signature, 'acknowledged the incident'),
    }));
  }

  prune(isKept: (incidentId: string) => boolean): void {
    for (const { id } of this.records.values()) if (!isKept(id)) this.records.delete(id);
  }
}
