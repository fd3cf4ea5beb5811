/** Hands each change of an incident to every receiver, unless its root cause is silenced. */
import type { Incident } from '../../analysis/incident.js';
import type { Transition } from '../../analysis/incidents/lifecycle/lifecycle.js';
import type { Signature } from '../api-types.js';
import { StoredDeliveries } from '../store/deliveries.js';
import type { StoredIncidents } from '../store/incidents.js';
import type { News } from '../store/records.js';
import { notificationOf, reminders } from './notifications.js';
import { type DeliveryOptions, Outbox } from './outbox.js';
import type { Receiver } from './receivers.js';
import type { Silences } from './silences.js';
import { Withheld } from './withheld.js';

const CLOSE_GRACE_MS = 2000;

export class Dispatcher {
  private readonly outboxes: Outbox[];
  private readonly withheld: Withheld;

  constructor(
    private readonly options: DeliveryOptions & { receivers: Receiver[] },
    private readonly incidents: StoredIncidents,
    private readonly silences: Silences,
  ) {
    const { receivers, store, log, settings } = options;
    const deliveries = new StoredDeliveries(store);
    this.withheld = new Withheld(store.collection('withheld'));
    this.outboxes = receivers.map((receiver) => new Outbox(receiver, deliveries, options));

    const orphans = deliveries
      .all()
      .filter(({ receiver }) => !receivers.some(({ name }) => name === receiver));
    for (const receiver of new Set(orphans.map((orphan) => orphan.receiver)))
      log.warn({ receiver }, 'Undelivered alerts are waiting for a receiver that is no longer configured.');
    for (const orphan of orphans)
      if (store.clock.nowMs() - orphan.notification.atMs > settings.store.retention)
        deliveries.remove(orphan);
  }

  notify(change: Transition['change'], incident: Incident, nowMs: number): void {
    if (incident.status === 'resolved') {
      const known = this.asAnnounced(incident);
      if (known) this.enqueue({ notification: notificationOf(change, known, nowMs) });
    } else if (this.withheld.has(incident) || this.isSilenced(incident, nowMs))
      this.withheld.add(change, incident);
    else this.enqueue({ notification: notificationOf(change, incident, nowMs) });
  }

  acknowledge(incident: Incident, acknowledgement: Signature): void {
    const known = this.asAnnounced(incident);
    if (known)
      this.enqueue({ notification: notificationOf('updated', known, acknowledgement.atMs), acknowledgement });
  }

  /** Once the incident's silence has ended, returns the change to `notify` receivers of, to bring them up to date. */
  release(incident: Incident, nowMs: number): Transition['change'] | null {
    const isDue = this.withheld.has(incident) && !this.isSilenced(incident, nowMs);
    return isDue ? this.withheld.release(incident) : null;
  }

  /** Saves what is new, and then starts to send it. Call it after each round of changes. */
  dispatch(nowMs: number): void {
    const { incidents } = this;
    this.withheld.prune((id) => incidents.get(id) !== undefined);
    this.options.store.flush(nowMs);
    const known = () => incidents.all().flatMap((incident) => this.asAnnounced(incident) ?? []);
    for (const outbox of this.outboxes) outbox.wake(nowMs, () => reminders(known(), nowMs));
  }

  /** The incident as receivers know it, or null if a silence has kept it from them. */
  asAnnounced(incident: Incident): Incident | null {
    return this.withheld.asAnnounced(incident);
  }

  /** The receivers that would be paged about this firing incident if its silence ended now. */
  awaitingRelease(incident: Incident): string[] {
    if (this.asAnnounced(incident)?.severity === incident.severity) return [];
    return this.options.receivers
      .filter(({ minSeverity }) => minSeverity === 'warning' || incident.severity === 'critical')
      .map(({ name }) => name);
  }

  pending(): { receiver: string; count: number }[] {
    return this.outboxes.map((outbox) => ({
      receiver: outbox.receiver.name,
      count: outbox.pending().length,
    }));
  }

  async close(): Promise<void> {
    await Promise.all(this.outboxes.map((outbox) => outbox.close(CLOSE_GRACE_MS)));
  }

  private isSilenced({ rootCause }: Incident, nowMs: number): boolean {
    return this.silences.on(rootCause, nowMs) !== undefined;
  }

  private enqueue(content: News): void {
    for (const outbox of this.outboxes) outbox.add(content);
  }
}
