/** Hands each change of an incident to every receiver, unless its root cause is silenced. */
import type { Incident } from '../../analysis/incident.js';
import type { DeliveryResult } from '../../conventions/collector-metrics.js';
import type { Signature } from '../api-types.js';
import type { Log } from '../log.js';
import { StoredDeliveries } from '../store/deliveries.js';
import type { StoredIncidents } from '../store/incidents.js';
import type { AlertDelivery, Notification } from '../store/records.js';
import type { Store } from '../store/store.js';
import { notificationOf, reminders, testNotification } from './notifications.js';
import { Outbox } from './outbox.js';
import type { Receiver } from './receivers.js';
import type { Silences } from './silences.js';
import { Withheld } from './withheld.js';

const CLOSE_GRACE_MS = 2000;

export interface DispatcherOptions {
  receivers: Receiver[];
  store: Store;
  incidents: StoredIncidents;
  silences: Silences;
  retentionMs: number;
  log: Log;
  externalUrl(): string;
  onDelivery(receiver: string, result: DeliveryResult): void;
}

export class Dispatcher {
  private readonly outboxes: Outbox[];
  private readonly withheld: Withheld;

  constructor(private readonly options: DispatcherOptions) {
    const { receivers, store, log, retentionMs } = options;
    const deliveries = new StoredDeliveries(store);
    const save = () => store.flush(store.clock.nowMs());
    this.withheld = new Withheld(store);
    this.outboxes = receivers.map(
      (receiver) => new Outbox(receiver, { ...options, deliveries, save, clock: store.clock }),
    );

    const orphans = deliveries
      .all()
      .filter(({ receiver }) => !receivers.some(({ name }) => name === receiver));
    for (const receiver of new Set(orphans.map((orphan) => orphan.receiver)))
      log.warn({ receiver }, 'Undelivered alerts are waiting for a receiver that is no longer configured.');
    for (const orphan of orphans)
      if (store.clock.nowMs() - orphan.notification.atMs > retentionMs) deliveries.remove(orphan);
  }

  notify(change: Notification['change'], incident: Incident, nowMs: number): void {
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

  /** Saves what is new, and then starts to send it. Call it after each round of changes. */
  dispatch(firing: Incident[], nowMs: number): void {
    const { store, incidents } = this.options;
    for (const incident of firing)
      if (this.withheld.has(incident) && !this.isSilenced(incident, nowMs))
        this.enqueue({ notification: notificationOf(this.withheld.release(incident), incident, nowMs) });
    this.withheld.prune((id) => incidents.get(id) !== undefined);
    store.flush(nowMs);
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

  /** Fires a test alert at each receiver, at the lowest severity that it takes. */
  sendTest(): Promise<{ receiver: string; error: string | null }[]> {
    const { clock } = this.options.store;
    const startedAtMs = clock.nowMs();
    return Promise.all(
      this.outboxes.map(async (outbox) => {
        const { name, minSeverity, repeatMs } = outbox.receiver;
        const send = (status: Incident['status']) =>
          outbox.sendOnce([testNotification(status, minSeverity, startedAtMs, clock.nowMs())]);
        // Alertmanager would notify nobody of an alert that is resolved at once, so there the test alert is left to
        // expire.
        const error = (await send('firing')) ?? (repeatMs === undefined ? await send('resolved') : null);
        return { receiver: name, error };
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all(this.outboxes.map((outbox) => outbox.close(CLOSE_GRACE_MS)));
  }

  private isSilenced({ rootCause }: Incident, nowMs: number): boolean {
    return this.options.silences.on(rootCause, nowMs) !== undefined;
  }

  private enqueue(content: Omit<AlertDelivery, 'id' | 'receiver'>): void {
    for (const outbox of this.outboxes) outbox.add(content);
  }
}
