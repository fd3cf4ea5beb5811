import type { Incident } from '../../analysis/incident.js';
import type { Signature } from '../api-types.js';

/** One record of one collection, as the database holds it. */
export interface Row {
  collection: string;
  json: string;
}

/** An incident as it stood at one change, without its bulky evidence. */
export interface Notification {
  change: 'opened' | 'escalated' | 'updated' | 'resolved' | 'test';
  atMs: number;
  incident: Omit<Incident, 'series' | 'exampleTrace' | 'timeline' | 'edges'>;
}

/** What receivers are to be told. */
export interface News {
  notification: Notification;
  /** Set if the news is only that someone has taken the incident on. */
  acknowledgement?: Signature;
}

/** News that one receiver has yet to take. Ids rise in the order of sending. */
export interface AlertDelivery extends News {
  id: number;
  receiver: string;
}
