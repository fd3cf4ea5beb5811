/** Runs the detector at each evaluation, stores the incidents that it reports, and hands their changes to the dispatcher. */
import type { Incident } from '../../analysis/incident.js';
import { IncidentDetector } from '../../analysis/incidents/detector.js';
import type { Transition } from '../../analysis/incidents/lifecycle/lifecycle.js';
import type { Observation } from '../../analysis/incidents/observation.js';
import { formatList } from '../../conventions/format.js';
import type { ShownSilence, Signature, Silence } from '../api-types.js';
import { StoredIncidents } from '../store/incidents.js';
import { Acknowledgements } from './acknowledgements.js';
import { Dispatcher } from './dispatcher.js';
import type { DeliveryOptions } from './outbox.js';
import type { Receiver } from './receivers.js';
import { covers, Silences } from './silences.js';

/** A change of state is saved at once. The evidence that gathers in between is saved this often. */
const SAVE_EVERY_MS = 5000;
/** Hundreds of open incidents are saved over several evaluations, so that no write holds up spans. */
const SAVES_PER_EVALUATION = 20;

export class Alerting {
  readonly silences: Silences;
  readonly acknowledgements: Acknowledgements;
  readonly dispatcher: Dispatcher;
  private readonly stored: StoredIncidents;
  private readonly detector: IncidentDetector;
  private unsavedIds: string[] = [];
  private savedAtMs = Number.NEGATIVE_INFINITY;
  private closing: Promise<void> | undefined;

  constructor(private readonly options: DeliveryOptions & { receivers: Receiver[] }) {
    const { settings, store } = options;
    this.stored = new StoredIncidents(store);
    this.acknowledgements = new Acknowledgements(store.collection('acknowledgements'));
    this.silences = new Silences(store.collection('silences'));
    this.dispatcher = new Dispatcher(options, this.stored, this.silences);
    const unfinished = this.stored.all().filter(({ status }) => status === 'firing');
    this.detector = new IncidentDetector(settings.incidents, unfinished);
  }

  /** It also flushes the store. Deliveries go on in the background. */
  evaluate(nowMs: number, observation: Observation): void {
    if (this.closing) return;
    for (const { change, incident } of this.detector.evaluate(nowMs, observation)) {
      const { id, kind, rootCause, severity, summary } = incident;
      const level = change === 'resolved' || change === 'updated' ? 'info' : 'warn';
      this.options.log[level]({ incident: id, kind, rootCause, severity, summary }, `Incident ${change}.`);
      this.stored.put(incident);
      this.announce({ change, incident }, nowMs);
    }
    if (nowMs - this.savedAtMs >= SAVE_EVERY_MS) this.saveAndPrune(nowMs);
    const dueIds = this.unsavedIds.splice(0, SAVES_PER_EVALUATION);
    for (const incident of this.firing()) {
      if (dueIds.includes(incident.id)) this.stored.put(incident);
      const change = this.dispatcher.release(incident, nowMs);
      if (change) this.announce({ change, incident }, nowMs);
    }
    this.dispatcher.dispatch(nowMs);
  }

  firing(): Incident[] {
    return this.detector.firing();
  }

  /** Firing first, then newest first. */
  incidents(): Incident[] {
    return this.stored.all();
  }

  incident(id: string): Incident | undefined {
    return this.stored.get(id);
  }

  /** The alerts that are firing, as receivers know them. */
  active(): Incident[] {
    return this.firing().flatMap(
      (incident) => (incident.alerting && this.dispatcher.asAnnounced(incident)) || [],
    );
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
    const shown = (effect: string, pagesOnLift = false) => ({
      ...silence,
      pagesOnLift,
      liftEffect: `Lifting it pages ${effect}.`,
    });
    const incident = this.firing().find((each) => each.alerting && covers(silence, each.rootCause));
    if (!incident) return shown(`nobody now: no alert about ${dependency} is firing`);
    const paged = this.dispatcher.awaitingRelease(incident);
    if (paged.length > 0)
      return shown(`${formatList(paged)} at once: the incident at ${dependency} is still firing`, true);
    if (this.dispatcher.asAnnounced(incident) && this.options.receivers.length > 0)
      return shown(`nobody now: the alert about ${dependency} went out before the silence`);
    return shown('nobody: this collector has no receiver for the alert');
  }

  /** Firing incidents stay firing, for the next start to take up. */
  close(): Promise<void> {
    this.closing ??= this.dispatcher.close().then(() => {
      for (const incident of this.firing()) this.stored.put(incident);
    });
    return this.closing;
  }

  private announce({ change, incident }: Transition, nowMs: number): void {
    if (change === 'opened' || change === 'escalated') this.acknowledgements.lapse(incident);
    if (incident.alerting) this.dispatcher.notify(change, incident, nowMs);
  }

  private saveAndPrune(nowMs: number): void {
    const limits = this.options.settings.store;
    this.savedAtMs = nowMs;
    if (this.unsavedIds.length === 0) this.unsavedIds = this.firing().map(({ id }) => id);
    this.stored.prune(limits, nowMs);
    this.silences.prune(limits.retention, nowMs);
    this.acknowledgements.prune((id) => this.stored.get(id) !== undefined);
  }
}
