/** Runs the collector's analysis and detector on a recording's clock, and keeps what they would have sent. */
import type { Analysis } from '../../analysis/analysis.js';
import type { Incident } from '../../analysis/incident.js';
import { IncidentDetector } from '../../analysis/incidents/detector.js';
import type { Span } from '../../traces/span.js';
import { notificationOf } from '../notify/notifications.js';
import { LOOK_EVERY_MS, liveAnalysis, Observer } from '../observer.js';
import type { Settings } from '../settings.js';
import type { Notification } from '../store/records.js';

/** This long after the last span, no incident changes any more, so the replay can stop. */
const IDLE_AFTER_MS = 20 * 60_000;
/** A storm in the last spans is given this long to be reported. */
const RUN_OUT_MS = 15_000;

export class Playback {
  readonly notifications: Notification[] = [];
  /** In the order of opening, each as it stands now. */
  readonly incidents = new Set<Incident>();
  readonly analysis: Analysis;
  private readonly observer: Observer;
  private readonly detector: IncidentDetector;
  private cutOff = new Set<string>();
  private lastSpanAtMs = Number.NEGATIVE_INFINITY;
  private lookAtMs = Number.NEGATIVE_INFINITY;

  /** `unfinished` are the incidents that a collector had open when it stopped. */
  constructor(settings: Settings, unfinished: Incident[] = []) {
    this.analysis = liveAnalysis(settings);
    this.observer = new Observer(this.analysis);
    this.detector = new IncidentDetector(settings.incidents, unfinished);
  }

  /** Batches must come in the order of their arrival. */
  ingest(spans: readonly Span[], atMs: number): void {
    this.runUntil(atMs);
    this.analysis.ingest(spans, atMs);
    this.lastSpanAtMs = atMs;
  }

  runUntil(untilMs: number): void {
    const busyUntilMs = Math.min(untilMs, this.lastSpanAtMs + IDLE_AFTER_MS);
    while (this.lookAtMs < busyUntilMs) this.look();
    this.lookAtMs = Math.max(this.lookAtMs, Math.ceil(untilMs / LOOK_EVERY_MS) * LOOK_EVERY_MS);
  }

  /** Incidents whose recovery the recording shows go on to resolve. Its end says nothing of the others. */
  finish(): void {
    this.runUntil(this.lastSpanAtMs + RUN_OUT_MS);
    const endMs = this.lastSpanAtMs + IDLE_AFTER_MS;
    const recovered = this.detector.firing().filter(({ stoppedAtMs }) => stoppedAtMs !== null);
    const unrecovered = this.detector.firing().filter(({ stoppedAtMs }) => stoppedAtMs === null);
    this.cutOff = new Set(unrecovered.map((incident) => incident.id));
    while (this.lookAtMs < endMs && recovered.some(({ status }) => status === 'firing')) this.look();
  }

  private look(): void {
    const nowMs = this.lookAtMs;
    this.lookAtMs += LOOK_EVERY_MS;
    while (this.analysis.advance(nowMs));
    for (const { change, incident } of this.detector.evaluate(nowMs, this.observer.observe(nowMs))) {
      if (this.cutOff.has(incident.id)) continue;
      this.incidents.add(incident);
      if (incident.alerting) this.notifications.push(notificationOf(change, incident, nowMs));
    }
  }
}
