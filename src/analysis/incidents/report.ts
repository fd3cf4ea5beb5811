/** Keeps what an incident says up to date: its figures, notes, timeline and example. */
import type { Incident } from '../incident.js';
import { sumOf } from '../lists.js';
import { totalOf } from '../recent/failures.js';
import { HISTORY_SECONDS } from '../recent/history.js';
import { secondOf } from '../recent/seconds.js';
import { circumstances, type Note } from './circumstances.js';
import { failureTimes } from './clock.js';
import type { Evidence } from './evidence.js';
import type { Fault } from './fault.js';
import { type Details, Figures } from './figures.js';
import type { Verdict } from './judge.js';
import type { Observation } from './observation.js';
import { EXPORT_ROUND_SECONDS } from './thresholds.js';
import { advice, conclusion, summary } from './wording.js';

const MAX_NOTES = 20;
const MAX_TIMELINE = 200;
const MAX_ADDRESSES = 20;
/** The example is followed for this long, while its spans come in. */
const EXAMPLE_MS = 60_000;

export class Report {
  private readonly notes: Map<string, string>;
  private readonly figures: Figures;
  /** Null from a restart until the storm is seen again. */
  private details: Details | null = null;
  /** The tries of the seconds up to `second`, which no longer change. */
  private settled: { second: number; denied: number; wouldDeny: number };
  private exampleSinceMs = Number.NEGATIVE_INFINITY;

  constructor(private readonly incident: Incident) {
    this.notes = new Map(incident.notes.map((text) => [text, text]));
    this.figures = new Figures(incident);
    this.settled = { second: 0, denied: incident.denied, wouldDeny: incident.wouldDeny };
  }

  begin({ group: { root }, log }: Evidence, nowMs: number): void {
    const { onsetSecond } = root.episode;
    const rows = root.log.failures.between(onsetSecond, onsetSecond + EXPORT_ROUND_SECONDS);
    this.incident.startedAtMs = this.incident.lastFailureAtMs = failureTimes(rows, log)?.firstMs ?? nowMs;
  }

  describe(verdict: Omit<Verdict, 'level'>, observation: Observation, nowMs: number): void {
    const { incident } = this;
    const { evidence } = verdict;
    this.details = this.figures.measure(verdict, observation.partial);
    const addresses = [...incident.addresses, ...evidence.group.root.log.addresses];
    incident.addresses = [...new Set(addresses)].slice(0, MAX_ADDRESSES);
    if (
      evidence.denied + evidence.root.held > 0 &&
      !incident.timeline.some(({ kind }) => kind === 'protect')
    ) {
      const rows = evidence.group.root.log.failures.between(evidence.first);
      const first = rows.find(({ roots }) =>
        [...roots.values()].some(({ denied, held }) => denied + held > 0),
      );
      const atMs = Math.max(incident.startedAtMs, Math.min(nowMs, (first?.second ?? secondOf(nowMs)) * 1000));
      this.addToTimeline({
        atMs,
        kind: 'protect',
        text: `Agents begin to hold back calls to ${incident.rootCause}.`,
      });
    }
    const { details } = this;
    for (const note of circumstances({ incident, evidence, details, observation, nowMs }))
      this.addNote(note, nowMs);
    const { root, echoes } = evidence.group;
    this.follow([root], [root, ...echoes], [root], observation, nowMs);
  }

  noteUpstream({ group, failures: { traces } }: Evidence, nowMs: number): void {
    if (traces.unsure > traces.failing / 2) return;
    const { name } = group.root;
    const text = `${name} also fails requests with no failing call under them. It may have opened a breaker of its own, or have a second fault.`;
    this.addNote([`upstream ${name}`, text], nowMs);
  }

  /** `ongoing` are those of the `faults` whose latest failures belong to the storm. */
  follow(roots: Fault[], faults: Fault[], ongoing: Fault[], observation: Observation, nowMs: number): void {
    const { incident } = this;
    for (const { log, episode } of ongoing) {
      if (!episode || incident.stoppedAtMs !== null) continue;
      const rows = log.failures.between(
        episode.lastSignSecond - EXPORT_ROUND_SECONDS,
        episode.lastSignSecond,
      );
      const lastMs = failureTimes(rows, observation.activity.failures)?.lastMs ?? 0;
      incident.lastFailureAtMs = Math.max(incident.lastFailureAtMs, lastMs);
    }
    this.countTries(roots, faults, secondOf(nowMs));
    this.chooseExample(roots[0]?.log.example.traceId ?? '', observation, nowMs);
    if (!this.details) return;
    incident.summary = summary(incident, this.details);
    incident.advice = advice(incident, this.details);
  }

  conclude(hasRecovered: boolean): void {
    this.incident.summary = conclusion(this.incident, this.details, hasRecovered);
  }

  addToTimeline(entry: Incident['timeline'][number]): void {
    const { timeline } = this.incident;
    timeline.splice(timeline.findLastIndex(({ atMs }) => atMs <= entry.atMs) + 1, 0, entry);
    if (timeline.length > MAX_TIMELINE) timeline.splice(MAX_TIMELINE / 2, 1);
  }

  private addNote([key, text]: Note, nowMs: number): void {
    const { notes } = this;
    if (notes.get(key) === text) return;
    // A note from before a restart is filed under its own text.
    const isKnown = notes.delete(text) || notes.has(key);
    if (!isKnown && notes.size >= MAX_NOTES) return;
    if (!isKnown) this.addToTimeline({ atMs: nowMs, kind: 'note', text });
    notes.set(key, text);
    this.incident.notes = [...notes.values()];
  }

  /** What `protect` would have prevented is counted at the root cause alone, so once however many hops say so. */
  private countTries(roots: Fault[], faults: Fault[], nowSecond: number): void {
    const { incident, settled } = this;
    const total = (some: Fault[], count: 'denied' | 'wouldDeny', last: number) =>
      sumOf(some, ({ log, episode }) => {
        const rows = episode
          ? log.failures.between(Math.max(episode.onsetSecond, settled.second + 1), last)
          : [];
        return sumOf(rows, (row) => totalOf(row.roots.values())[count]);
      });
    const settledSecond = nowSecond - HISTORY_SECONDS / 3;
    settled.denied += total(faults, 'denied', settledSecond);
    settled.wouldDeny += total(roots, 'wouldDeny', settledSecond);
    settled.second = settledSecond;
    incident.denied = Math.max(
      incident.denied,
      Math.round(settled.denied + total(faults, 'denied', nowSecond)),
    );
    const wouldDeny = Math.round(settled.wouldDeny + total(roots, 'wouldDeny', nowSecond));
    incident.wouldDeny = Math.max(incident.wouldDeny, wouldDeny);
  }

  /** The first example gives way only if it is gone or shows no retry. */
  private chooseExample(candidateId: string, { exampleTrace }: Observation, nowMs: number): void {
    const { incident } = this;
    const showsStorm = (trace: Incident['exampleTrace']) =>
      trace?.rows.some((row) => row.extra || row.denied);
    const held = nowMs - this.exampleSinceMs < EXAMPLE_MS ? exampleTrace(incident.exampleTraceId) : null;
    if (held && held.rows.length >= (incident.exampleTrace?.rows.length ?? 0)) incident.exampleTrace = held;
    if (showsStorm(incident.exampleTrace) || candidateId === '' || candidateId === incident.exampleTraceId)
      return;
    const other = exampleTrace(candidateId);
    if (incident.exampleTrace && !showsStorm(other)) return;
    incident.exampleTraceId = candidateId;
    incident.exampleTrace = other;
    this.exampleSinceMs = nowMs;
  }
}
