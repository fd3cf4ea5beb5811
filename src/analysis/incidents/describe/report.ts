/** Writes an incident's record: its figures, words, notes, timeline and example. It decides no change of state. */
import { formatDuration } from '../../../conventions/format.js';
import { type Incident, isAddress, type TimelineKind } from '../../incident.js';
import { maxOf, sumOf } from '../../lists.js';
import { totalOf } from '../../recent/failures.js';
import { HISTORY_SECONDS, secondOf } from '../../recent/seconds.js';
import { type Assessment, type Diagnosis, isShedding, type Level } from '../detect/diagnose.js';
import type { Health } from '../detect/health.js';
import type { FaultWindow } from '../detect/window.js';
import type { Evaluation } from '../observation.js';
import { LATE_SECONDS } from '../thresholds.js';
import { advice } from './advice.js';
import { noteGap } from './chart.js';
import { circumstances, type Note } from './circumstances.js';
import { failureText } from './failure.js';
import { matureOf, notePeaks } from './figures.js';
import { bestCut, noteEdges, reconcileHops, rounded } from './paths.js';
import { failureTimes } from './skew.js';
import { conclusion, lastedText, summary } from './wording.js';

const MAX_NOTES = 20;
const MAX_TIMELINE = 200;
const MAX_ADDRESSES = 20;
/** The example trace is read again for this long after it was chosen, since its spans are still arriving. */
const EXAMPLE_MS = 60_000;
/** After the collector's downtime, exporters take this long to find it again and to send their backlog. */
const CATCH_UP_MS = 30_000;
/** Retries that succeed this often are serving users, and cutting them would fail those. */
const USEFUL_RECOVERY_SHARE = 0.15;
const DETECTED = {
  storm: 'Retry storm detected',
  suspected: 'Retry storm suspected from arrivals',
  contained: 'The storm is contained',
};

/** An incident's services. `ongoing` are those whose latest failures belong to the storm. */
type Services = Record<'roots' | 'upstream' | 'ongoing', Health[]>;

export class Report {
  private readonly notes: Map<string, string>;
  /** The totals of denied tries up to `second`. Those seconds are too old to change. */
  private readonly settled: { second: number; denied: number; wouldDeny: number };
  /** The kind that the record will have once it has resolved. */
  private worstKind: Incident['kind'];
  private caughtUpAtMs = -Infinity;
  /**
   * `lastFailureAtMs` never moves back past this: the incident's start, or its last failure before the collector's
   * downtime.
   */
  private knownFailureAtMs: number;
  private exampleSinceMs = -Infinity;

  constructor(readonly incident: Incident) {
    this.notes = new Map(incident.notes.map((text) => [text, text]));
    this.settled = { second: 0, denied: incident.denied, wouldDeny: incident.wouldDeny };
    this.worstKind = incident.severity === 'critical' ? 'storm' : incident.kind;
    this.knownFailureAtMs = incident.lastFailureAtMs;
  }

  get level(): Level {
    return this.incident.alerting ? this.incident.severity : 'quiet';
  }

  isCatchingUp(nowMs: number): boolean {
    return nowMs < this.caughtUpAtMs;
  }

  begin(diagnosis: Diagnosis, nowMs: number): void {
    const { incident } = this;
    const { fault, log } = diagnosis.window;
    const { onsetSecond, baseline } = fault.root.episode;
    const rows = fault.root.log.failures.between(onsetSecond, onsetSecond + LATE_SECONDS);
    incident.startedAtMs = failureTimes(rows, log)?.firstMs ?? nowMs;
    this.knownFailureAtMs = incident.lastFailureAtMs = incident.startedAtMs;
    if (baseline) {
      const { fatal, ...rest } = baseline;
      incident.baseline = { ...rest, hurt: fatal };
    }
    this.setLevel(diagnosis);
    this.note('began', `Requests to ${incident.rootCause} begin to fail.`, incident.startedAtMs);
    const told = incident.alerting ? ` (${diagnosis.level}).` : '. Nobody is notified.';
    this.note('detected', DETECTED[diagnosis.kind] + told, nowMs);
  }

  escalate(diagnosis: Diagnosis, nowMs: number): void {
    this.setLevel(diagnosis);
    this.note('escalated', `It got worse (${diagnosis.level}).`, nowMs);
  }

  /** Takes in what the latest assessment of its fault shows. */
  describe({ fault, diagnosis, latest, kindNow, isAmplified }: Assessment, evaluation: Evaluation): void {
    const { nowMs } = evaluation;
    const { incident } = this;
    const { root, nodes, upstream } = fault;
    const isCurrent = nowMs - root.episode.lastSignAtMs <= LATE_SECONDS * 1000;
    // A `suspected` incident never shows retries, so their absence must not turn it into `contained`.
    if (isCurrent && kindNow && (kindNow === 'storm' || incident.kind === 'storm')) incident.kind = kindNow;
    // If an order misses a hop, retries still multiply the load. The incident then stays a `storm`, and is not
    // `contained`.
    if (isCurrent && isAmplified && this.worstKind === 'storm') incident.kind = 'storm';
    if (incident.kind === 'storm') this.worstKind = 'storm';
    if (diagnosis?.growth) incident.growth = Math.max(incident.growth ?? 0, rounded(diagnosis.growth));
    if (root.name !== incident.rootCause && !isAddress(root.name) && !isAddress(incident.rootCause))
      incident.deeperCause = root.name;
    const tried = [...latest.failures.roots.keys()].map(({ to }) => latest.log.of(to.service));
    const addresses = [...incident.addresses, ...tried.flatMap((log) => [...log.addresses])];
    incident.addresses = [...new Set(addresses)].slice(0, MAX_ADDRESSES);
    if (latest.denied + latest.root.held > 0 && !incident.timeline.some(({ kind }) => kind === 'protect'))
      this.note('protect', `Agents begin to hold back calls to ${incident.rootCause}.`, nowMs);

    // A backlog puts a long time's traces into a few seconds, with spans missing, so no figure is taken from it.
    const first = Math.max(root.episode.onsetSecond, secondOf(this.caughtUpAtMs));
    // Figures come from two windows. The mature one is accurate, and the young one is there for the first alert.
    const young = latest.first >= first ? latest.forFigures(latest.first, latest.last) : null;
    const mature = matureOf(latest, first);
    for (const window of [mature, young]) {
      if (!window) continue;
      noteEdges(incident, window);
      notePeaks(incident, window, window === young, evaluation.partial);
    }
    reconcileHops(incident);
    const whole = mature ?? young;
    if (whole && (isCurrent || !incident.failure)) {
      const isSlow = latest.root.slow > latest.root.failures / 2 && latest.failures.traces.silent === 0;
      incident.symptom = isShedding(latest) ? 'shedding' : isSlow ? 'slow' : 'failing';
      incident.failure = failureText(incident, root.log.typical);
      // As an outage ends, the retries in flight all succeed. The lower of the two windows' shares is taken, so that
      // this moment does not make the retries look useful.
      const recoveryShare = Math.min(latest.recoveryShare, whole.recoveryShare);
      incident.recoveryShare = recoveryShare >= USEFUL_RECOVERY_SHARE ? recoveryShare : null;
      for (const note of circumstances(incident, whole, evaluation)) this.addNote(note, nowMs);
    }
    this.update({ roots: nodes, upstream, ongoing: nodes }, evaluation);
  }

  /** Call it once a second. */
  follow(services: Services, evaluation: Evaluation): void {
    this.incident.seenAtMs = evaluation.nowMs;
    this.update(services, evaluation);
  }

  noteUpstream({ fault, failures: { traces } }: FaultWindow, nowMs: number): void {
    if (traces.unsure > traces.failing / 2) return;
    const { name } = fault.root;
    const text = `${name} also fails requests with no failing call under them. It may have opened a breaker of its own, or have a second fault.`;
    this.addNote([`upstream ${name}`, text], nowMs);
  }

  noteDowntime(what: 'restarted' | 'stalled', nowMs: number): void {
    const { incident } = this;
    noteGap(incident, { fromMs: incident.seenAtMs, toMs: nowMs, reason: 'collector-down' });
    const lasted = formatDuration(nowMs - incident.seenAtMs);
    this.note('restart', `The collector ${what}, and saw nothing for ${lasted}.`, nowMs);
    incident.seenAtMs = nowMs;
    this.knownFailureAtMs = incident.lastFailureAtMs;
    this.caughtUpAtMs = nowMs + CATCH_UP_MS;
  }

  noteStop(): void {
    const { incident } = this;
    incident.stoppedAtMs = incident.lastFailureAtMs;
    this.note('stopped', `The last failure seen, after ${lastedText(incident)}.`, incident.stoppedAtMs);
  }

  noteRelapse(nowMs: number): void {
    this.incident.stoppedAtMs = null;
    this.note('relapsed', 'The failures are back.', nowMs);
  }

  /** The record of a resolved incident says what happened, and not what was true last. */
  conclude(hasRecovered: boolean, nowMs: number): void {
    const { incident } = this;
    const quiet = formatDuration(Math.round((nowMs - incident.lastFailureAtMs) / 1000) * 1000);
    const proof = hasRecovered ? 'calls succeed' : 'no call has been seen to succeed either';
    this.note('resolved', `Resolved: no sign of the fault for ${quiet}, and ${proof}.`, nowMs);
    incident.kind = this.worstKind;
    this.advise();
    incident.summary = conclusion(incident, hasRecovered);
  }

  private update({ roots, upstream, ongoing }: Services, evaluation: Evaluation): void {
    const { incident } = this;
    const lastFailureAtMs = maxOf(ongoing, ({ log, episode }) => {
      const rows = episode
        ? log.failures.between(episode.lastSignSecond - LATE_SECONDS, episode.lastSignSecond)
        : [];
      return failureTimes(rows, evaluation.activity.log)?.lastMs ?? 0;
    });
    // `lastFailureAtMs` is allowed to move back. A sender's backlog looks like a slow clock, so its times are shifted
    // forward, and are corrected once its fresh spans come.
    if (incident.stoppedAtMs === null && lastFailureAtMs > 0)
      incident.lastFailureAtMs = Math.max(this.knownFailureAtMs, lastFailureAtMs);
    this.countTries(roots, upstream, secondOf(evaluation.nowMs));
    this.chooseExample(roots[0]?.log.example.traceId ?? '', evaluation);
    this.advise();
    incident.summary = summary(incident);
  }

  private advise(): void {
    const { incident } = this;
    incident.cutFirst =
      incident.kind === 'storm' && incident.recoveryShare === null ? bestCut(incident) : null;
    incident.advice = advice(incident);
  }

  private setLevel({ level, kind }: Diagnosis): void {
    this.incident.alerting = level !== 'quiet';
    this.incident.severity = level === 'critical' ? 'critical' : 'warning';
    this.worstKind = this.incident.kind = kind;
  }

  private note(kind: TimelineKind, text: string, atMs: number): void {
    const { timeline } = this.incident;
    timeline.splice(timeline.findLastIndex((entry) => entry.atMs <= atMs) + 1, 0, { atMs, kind, text });
    if (timeline.length > MAX_TIMELINE) timeline.splice(MAX_TIMELINE / 2, 1);
  }

  private addNote([key, text]: Note, nowMs: number): void {
    const { notes } = this;
    if (notes.get(key) === text) return;
    // Keys are not stored, so a note from before a restart has its text as its key.
    const isKnown = notes.delete(text) || notes.has(key);
    if (!isKnown && notes.size >= MAX_NOTES) return;
    if (!isKnown) this.note('note', text, nowMs);
    notes.set(key, text);
    this.incident.notes = [...notes.values()];
  }

  /**
   * Updates the incident's `denied` and `wouldDeny`. `wouldDeny` is counted only at the root cause: under `observe` the
   * attempts that an upper hop would deny still reach it, and counting every hop would count them twice.
   */
  private countTries(roots: Health[], upstream: Health[], nowSecond: number): void {
    const { incident, settled } = this;
    const settledSecond = nowSecond - HISTORY_SECONDS / 3;
    for (const count of ['denied', 'wouldDeny'] as const) {
      const total = (first: number, last: number) =>
        sumOf(count === 'denied' ? [...roots, ...upstream] : roots, ({ log, episode }) => {
          const rows = episode ? log.failures.between(Math.max(episode.onsetSecond, first), last) : [];
          return sumOf(rows, (row) => totalOf(row.roots.values())[count]);
        });
      settled[count] += total(settled.second + 1, settledSecond);
      const recent = total(settledSecond + 1, nowSecond);
      incident[count] = Math.max(incident[count], Math.round(settled[count] + recent));
    }
    settled.second = settledSecond;
  }

  /** Replaces the example trace only with one that shows more of the storm: a retry where it has none, or a redelivery. */
  private chooseExample(candidateId: string, { exampleTrace, nowMs }: Evaluation): void {
    const { incident } = this;
    const hasQueue = incident.callers.some(({ kind }) => kind === 'delivery');
    // 0: no trace. 1: one with no retry. 2: one with a retry, but not the queue's redelivery. 3: one that shows it all.
    const meritOf = (trace: Incident['exampleTrace']) => {
      if (!trace?.rows.some((row) => row.extra || row.denied)) return trace ? 1 : 0;
      return hasQueue && !trace.rows.some((row) => (row.delivery ?? 0) > 1) ? 2 : 3;
    };
    const grown = nowMs - this.exampleSinceMs < EXAMPLE_MS ? exampleTrace(incident.exampleTraceId) : null;
    if (grown && grown.rows.length >= (incident.exampleTrace?.rows.length ?? 0))
      incident.exampleTrace = grown;
    const merit = meritOf(incident.exampleTrace);
    if (merit === 3 || candidateId === '' || candidateId === incident.exampleTraceId) return;
    const other = exampleTrace(candidateId);
    if (incident.exampleTrace && meritOf(other) <= merit) return;
    incident.exampleTraceId = candidateId;
    incident.exampleTrace = other;
    this.exampleSinceMs = nowMs;
  }
}
