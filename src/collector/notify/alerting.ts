/** From provisional counts to an alert in someone's hand: detects incidents, stores them and delivers them. */
import type { Incident } from '../../analysis/incident.js';
import { IncidentDetector, type Observation } from '../../analysis/incidents/detector.js';
import type { Log } from '../log.js';
import { SetupError } from '../setup-error.js';
import { Store } from '../store/store.js';
import { notificationOf, reminders, testNotification } from './notifications.js';
import { type DeliveryResult, Outbox } from './outbox.js';
import type { Environment } from './receiver.js';
import { createReceivers, type Receiver, type ReceiverSettings } from './receivers.js';
import { type AlertingSettings, thresholdsOf } from './settings.js';

/** A change of state is saved at once. The evidence that gathers in between is saved this often. */
const SAVE_EVERY_MS = 5000;
const CLOSE_GRACE_MS = 2000;

type Urls = string | readonly string[] | undefined;

export interface AlertingOptions {
  settings: AlertingSettings;
  /** Receivers named on the command line. */
  flags?: { webhook?: Urls; alertmanager?: Urls };
  env: Environment;
  dataDir?: string | undefined;
  /** Where readers reach the collector's page. */
  externalUrl(): string;
  log: Log;
  onDelivery?(receiver: string, result: DeliveryResult): void;
}

export class Alerting {
  private readonly store: Store;
  private readonly detector: IncidentDetector;
  private readonly outboxes: Outbox[];
  private savedAtMs = Number.NEGATIVE_INFINITY;
  private closing: Promise<void> | undefined;

  /** Throws a `SetupError` that says what to put right. */
  constructor(private readonly options: AlertingOptions) {
    const { settings, dataDir, log, externalUrl, onDelivery = () => {} } = options;
    const receivers = receiversOf(options);
    const store = new Store(dataDir, log, Date.now());
    this.store = store;
    this.outboxes = receivers.map(
      (receiver) => new Outbox(receiver, { store, log, externalUrl, onDelivery }),
    );
    this.detector = new IncidentDetector(
      thresholdsOf(settings.incidents),
      store.incidents().filter((incident) => incident.status === 'firing'),
    );
    for (const name of new Set(store.deliveries().map((delivery) => delivery.receiver)))
      if (!receivers.some((receiver) => receiver.name === name))
        log.warn(
          { receiver: name },
          'Undelivered alerts are waiting for a receiver that is no longer configured.',
        );
  }

  /** Call it about twice a second. Deliveries go on in the background. */
  evaluate(nowMs: number, observation: Observation): void {
    if (this.closing) return;
    const { store, options } = this;
    for (const { change, incident } of this.detector.evaluate(nowMs, observation)) {
      const { id, kind, rootCause, severity, summary } = incident;
      const level = change === 'resolved' ? 'info' : 'warn';
      options.log[level]({ incident: id, kind, rootCause, severity, summary }, `Incident ${change}.`);
      store.put(incident);
      if (kind === 'contained') continue;
      for (const outbox of this.outboxes) outbox.add(notificationOf(change, incident, nowMs));
    }
    if (Math.abs(nowMs - this.savedAtMs) >= SAVE_EVERY_MS) {
      this.savedAtMs = nowMs;
      for (const incident of this.detector.firing()) store.put(incident);
      const { retention, maxIncidents } = options.settings.store;
      store.prune({ retentionMs: retention, maxIncidents }, nowMs);
    }
    store.flush(nowMs);
    for (const outbox of this.outboxes) outbox.wake(nowMs, () => reminders(store.incidents(), nowMs));
  }

  /** Firing first, then newest first. */
  incidents(): Incident[] {
    return this.store.incidents();
  }

  /** The alerts that are firing. A contained storm is none. */
  active(): Pick<Incident, 'rootCause' | 'severity'>[] {
    return this.detector
      .firing()
      .filter((incident) => incident.kind !== 'contained')
      .map(({ rootCause, severity }) => ({ rootCause, severity }));
  }

  pending(): { receiver: string; count: number }[] {
    return this.outboxes.map((outbox) => ({
      receiver: outbox.receiver.name,
      count: outbox.pending().length,
    }));
  }

  storeProblem(): string | null {
    return this.store.problem();
  }

  /** Fires a test alert at each receiver, at the lowest severity that it takes. */
  sendTest(): Promise<{ receiver: string; error: string | null }[]> {
    const startedAtMs = Date.now();
    return Promise.all(
      this.outboxes.map(async (outbox) => {
        const { name, minSeverity, repeatMs } = outbox.receiver;
        const send = (status: Incident['status']) =>
          outbox.sendOnce([testNotification(status, minSeverity, startedAtMs, Date.now())]);
        // Alertmanager tells nobody of an alert that resolves at once. There, it lapses by itself.
        const error = (await send('firing')) ?? (repeatMs === undefined ? await send('resolved') : null);
        return { receiver: name, error };
      }),
    );
  }

  /** Firing incidents stay firing, for the next start to take up. */
  close(): Promise<void> {
    this.closing ??= Promise.all(this.outboxes.map((outbox) => outbox.close(CLOSE_GRACE_MS))).then(() => {
      for (const incident of this.detector.firing()) this.store.put(incident);
      this.store.close(Date.now());
    });
    return this.closing;
  }
}

function receiversOf({ settings: { notify }, flags = {}, env }: AlertingOptions): Receiver[] {
  const flagged = (['webhook', 'alertmanager'] as const).flatMap((type) =>
    [flags[type] ?? []].flat().map((url): ReceiverSettings => ({ type, url, minSeverity: 'warning' })),
  );
  if (notify.enabled) return createReceivers([...notify.receivers, ...flagged], env);
  if (flagged[0])
    throw new SetupError(
      `--${flagged[0].type} would get nothing, since notify.enabled is false. Remove one of them.`,
    );
  return [];
}
