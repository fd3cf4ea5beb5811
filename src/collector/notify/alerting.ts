/** From provisional counts to an alert in someone's hand: detects incidents, stores them and dispatches them. */
import type { Incident } from '../../analysis/incident.js';
import { IncidentDetector } from '../../analysis/incidents/detector.js';
import type { Observation } from '../../analysis/incidents/observation.js';
import type { DeliveryResult } from '../../conventions/collector-metrics.js';
import { formatList } from '../../conventions/format.js';
import type { ShownSilence, Signature, Silence } from '../api-types.js';
import type { Log } from '../log.js';
import { StoredIncidents } from '../store/incidents.js';
import type { Store } from '../store/store.js';
import { Acknowledgements } from './acknowledgements.js';
import { Dispatcher } from './dispatcher.js';
import type { Receiver } from './receivers.js';
import { type AlertingSettings, thresholdsOf } from './settings.js';
import { covers, Silences } from './silences.js';

/** A change of state is saved at once. The evidence that gathers in between is saved this often. */
const SAVE_EVERY_MS = 5000;
/** Hundreds of open incidents are saved over several looks, so that no write holds up spans. */
const SAVES_PER_LOOK = 20;

export interface AlertingOptions {
  settings: AlertingSettings;
  receivers: Receiver[];
  store: Store;
  /** Where readers reach the collector's page. */
  externalUrl(): string;
  log: Log;
  onDelivery(receiver: string, result: DeliveryResult): void;
}

export class Alerting {
  readonly silences: Silences;
  readonly acknowledgements: Acknowledgements;
  readonly dispatcher: Dispatcher;
  private readonly stored: StoredIncidents;
  private readonly detector: IncidentDetector;
  private unsavedIds: string[] = [];
  private savedAtMs = Number.NEGATIVE_INFINITY;
  private closing: Promise<void> | undefined;

  constructor(private readonly options: AlertingOptions) {
    const { settings, store } = options;
    this.stored = new StoredIncidents(store);
    this.acknowledgements = new Acknowledgements(store);
    this.silences = new Silences(store);
    this.dispatcher = new Dispatcher({
      ...options,
      incidents: this.stored,
      silences: this.silences,
      retentionMs: settings.store.retention,
    });
    this.detector = new IncidentDetector(
      thresholdsOf(settings.incidents),
      this.stored.all().filter((incident) => incident.status === 'firing'),
    );
  }

  /** Call it about twice a second. It flushes the store, and deliveries go on in the background. */
  evaluate(nowMs: number, observation: Observation): void {
    if (this.closing) return;
    for (const { change, incident } of this.detector.evaluate(nowMs, observation)) {
      const { id, kind, rootCause, severity, summary } = incident;
      const level = change === 'resolved' || change === 'updated' ? 'info' : 'warn';
      this.options.log[level]({ incident: id, kind, rootCause, severity, summary }, `Incident ${change}.`);
      this.stored.put(incident);
      if (change === 'opened' || change === 'escalated') this.acknowledgements.lapse(incident);
      if (incident.alerting) this.dispatcher.notify(change, incident, nowMs);
    }
    if (nowMs - this.savedAtMs >= SAVE_EVERY_MS) this.saveAndPrune(nowMs);
    const firing = this.detector.firing();
    const dueIds = this.unsavedIds.splice(0, SAVES_PER_LOOK);
    for (const incident of firing) if (dueIds.includes(incident.id)) this.stored.put(incident);
    this.dispatcher.dispatch(firing, nowMs);
  }

  /** Firing first, then newest first. */
  incidents(): Incident[] {
    return this.stored.all();
  }

  incident(id: string): Incident | undefined {
    return this.stored.get(id);
  }

  /** The alerts that are firing, as receivers know them. */
  active(): Pick<Incident, 'rootCause' | 'severity'>[] {
    return this.detector
      .firing()
      .filter((incident) => incident.alerting)
      .flatMap((incident) => this.dispatcher.asAnnounced(incident) ?? [])
      .map(({ rootCause, severity }) => ({ rootCause, severity }));
  }

  acknowledge(incident: Incident, signature: Signature): void {
    const isFirst = this.acknowledgements.standing(incident).length === 0;
    this.acknowledgements.add(incident, signature);
    if (isFirst && incident.alerting && incident.status === 'firing')
      this.dispatcher.acknowledge(incident, signature);
  }

  /** The silence, with what lifting it now would do. */
  shown(silence: Silence): ShownSilence {
    const { dependency } = silence;
    const incident = this.detector.firing().find((each) => each.alerting && covers(silence, each.rootCause));
    const paged = incident ? this.dispatcher.awaitingRelease(incident) : [];
    let liftEffect = `Lifting it pages ${formatList(paged)} at once: the incident at ${dependency} is still firing.`;
    if (!incident) liftEffect = `Lifting it pages nobody now: no alert about ${dependency} is firing.`;
    else if (paged.length === 0)
      liftEffect =
        this.dispatcher.asAnnounced(incident) && this.options.receivers.length > 0
          ? `Lifting it pages nobody now: the alert about ${dependency} went out before the silence.`
          : 'Lifting it pages nobody: this collector has no receiver for the alert.';
    return { ...silence, pagesOnLift: paged.length > 0, liftEffect };
  }

  /** Firing incidents stay firing, for the next start to take up. */
  close(): Promise<void> {
    this.closing ??= this.dispatcher.close().then(() => {
      for (const incident of this.detector.firing()) this.stored.put(incident);
    });
    return this.closing;
  }

  private saveAndPrune(nowMs: number): void {
    const limits = this.options.settings.store;
    this.savedAtMs = nowMs;
    if (this.unsavedIds.length === 0) this.unsavedIds = this.detector.firing().map(({ id }) => id);
    this.stored.prune(limits, nowMs);
    this.silences.prune(limits.retention, nowMs);
    this.acknowledgements.prune((id) => this.stored.get(id) !== undefined);
  }
}
