/** One firing incident: keeps its record up to date, and knows when its storm is over. */

import { type Deployment, EXTRA_LAG_SECONDS } from '../activity.js';
import { bestCut } from '../graph/worst-case.js';
import type { Incident } from '../incident.js';
import type { ExampleTrace } from '../results.js';
import { circumstances } from './circumstances.js';
import type { Storm } from './storm.js';
import { advice, summary } from './wording.js';

const SERIES_LEAD_MS = 30_000;
/** A long incident keeps the first and the last half of this many seconds. */
const MAX_SERIES = 900;
const MAX_EDGES = 200;
const MAX_NOTES = 20;
const MAX_QUIET_MS = 60_000;

/** What else an evaluation knows, beside the storms. */
export interface Surroundings {
  deployments: Deployment[];
  partial: boolean;
  exampleTrace(traceId: string): ExampleTrace | null;
}

export class OpenIncident {
  /** The last view of its storm. There is none just after a restart. */
  storm: Storm | null = null;
  /** Every flow that its storm has made fail. They recover one by one, and the last is no new storm. */
  readonly flowIds = new Set<number>();
  private readonly notes: Map<string, string>;
  /** As it was when the share of users failing was at its peak. */
  private worstEntry: Storm['worstEntry'] = null;
  private clockOffsetMs: number | undefined;

  constructor(
    readonly incident: Incident,
    public lastEvidenceAtMs: number,
    private quietMs: number,
  ) {
    this.notes = new Map(incident.notes.map((text) => [text, text]));
  }

  static open(id: string, storm: Storm, quietMs: number, nowMs: number): OpenIncident {
    const { onsetMs, clockOffsetMs, lastAtMs } = storm.timing;
    const startedAtMs = Math.min(nowMs, onsetMs + clockOffsetMs);
    const severity = storm.level === 'critical' ? 'critical' : 'warning';
    const detected = {
      storm: `Retry storm detected (${severity}).`,
      suspected: 'Retry storm suspected from arrivals (warning).',
      contained: 'The storm is contained. Nobody is notified.',
    }[storm.kind];
    const incident: Incident = {
      id,
      status: 'firing',
      kind: storm.kind,
      severity,
      rootCause: storm.rootCause,
      startedAtMs,
      detectedAtMs: nowMs,
      resolvedAtMs: null,
      summary: '',
      path: [],
      hops: [],
      edges: [],
      amplification: null,
      userFailureShare: null,
      cutFirst: null,
      advice: [],
      notes: [],
      timeline: [
        { atMs: startedAtMs, text: `Requests to ${storm.rootCause} begin to fail.` },
        { atMs: nowMs, text: detected },
      ],
      series: [],
      exampleTraceId: '',
      exampleTrace: null,
    };
    return new OpenIncident(incident, lastAtMs, quietMs);
  }

  absorb(storm: Storm, surroundings: Surroundings, nowMs: number): void {
    const { incident } = this;
    const isNews = !this.storm || storm.timing.lastAtMs > this.lastEvidenceAtMs;
    // News that is slow to come, from sparse traffic or a slow exporter, must not pass for a recovery.
    const gapMs = this.storm ? storm.timing.lastAtMs - this.lastEvidenceAtMs : storm.timing.longestGapMs;
    if (storm.level !== 'fading') this.quietMs = Math.max(this.quietMs, Math.min(MAX_QUIET_MS, 3 * gapMs));
    this.lastEvidenceAtMs = Math.max(this.lastEvidenceAtMs, storm.timing.lastAtMs);
    this.clockOffsetMs ??= storm.timing.clockOffsetMs;
    const isSameCause = storm.rootCause === incident.rootCause;
    if (isSameCause || !this.storm) this.storm = storm;
    if (storm.level !== 'fading') for (const id of storm.flowIds) this.flowIds.add(id);
    // A storm on its way out is a poor likeness of itself.
    if (isNews && storm.level !== 'fading') {
      if (isSameCause) this.describe(storm);
      this.addEdges(storm);
      this.addNotes(storm, surroundings, nowMs);
    }
    if (isSameCause) this.chooseExample(storm, surroundings);
  }

  /** Takes in the load on the root cause, which goes on after the storm has gone. */
  chart(series: Incident['series'], nowMs: number): void {
    const points = new Map(this.incident.series.map((point) => [point.atMs, point]));
    for (const point of series) {
      const atMs = point.atMs + (this.clockOffsetMs ?? 0);
      if (atMs + 1000 > nowMs - EXTRA_LAG_SECONDS * 1000) continue;
      if (atMs >= this.incident.startedAtMs - SERIES_LEAD_MS) points.set(atMs, { ...point, atMs });
    }
    const all = [...points.values()].sort((a, b) => a.atMs - b.atMs);
    all.splice(MAX_SERIES / 2, Math.max(0, all.length - MAX_SERIES));
    this.incident.series = all;
  }

  escalate(nowMs: number): void {
    this.incident.severity = 'critical';
    this.incident.timeline.push({ atMs: nowMs, text: 'The storm got worse (critical).' });
  }

  /** While spans are being dropped, silence proves less. */
  isOver(partial: boolean, nowMs: number): boolean {
    return nowMs - this.lastEvidenceAtMs >= this.quietMs * (partial ? 3 : 1);
  }

  resolve(nowMs: number): void {
    const quiet = Math.round((nowMs - this.lastEvidenceAtMs) / 1000);
    this.incident.status = 'resolved';
    this.incident.resolvedAtMs = nowMs;
    this.incident.timeline.push({ atMs: nowMs, text: `Resolved: no sign of the storm for ${quiet} s.` });
  }

  private describe(storm: Storm): void {
    const { incident } = this;
    if (storm.path.length >= incident.path.length) {
      incident.hops = storm.hops.map((hop) => {
        const before = incident.hops.find((old) => old.caller === hop.caller && old.callee === hop.callee);
        return {
          ...hop,
          maxAttempts: Math.max(hop.maxAttempts, before?.maxAttempts ?? 0),
          amplification: peak(hop.amplification, before?.amplification ?? null),
        };
      });
      incident.path = storm.path;
    }
    incident.amplification = peak(incident.amplification, storm.amplification);
    if ((storm.userFailureShare ?? -1) >= (incident.userFailureShare ?? 0))
      this.worstEntry = storm.worstEntry;
    incident.userFailureShare = peak(incident.userFailureShare, storm.userFailureShare);
    const cut = incident.kind === 'storm' ? bestCut(incident.hops)?.hop : undefined;
    incident.cutFirst = cut ? { caller: cut.caller, callee: cut.callee } : null;
    incident.summary = summary(incident, { ...storm, worstEntry: this.worstEntry });
    incident.advice = advice(incident, storm);
  }

  private addEdges(storm: Storm): void {
    const { edges } = this.incident;
    for (const edge of storm.edges) {
      const isKnown = edges.some(({ caller, callee }) => caller === edge.caller && callee === edge.callee);
      if (!isKnown && edges.length < MAX_EDGES) edges.push(edge);
    }
  }

  private addNotes(storm: Storm, { deployments, partial }: Surroundings, nowMs: number): void {
    const { incident, notes } = this;
    for (const [key, text] of circumstances({ incident, storm, deployments, partial, nowMs })) {
      // A note from before a restart is filed under its own text.
      const isKnown = notes.delete(text) || notes.has(key);
      if (!isKnown && notes.size >= MAX_NOTES) continue;
      if (!isKnown) incident.timeline.push({ atMs: nowMs, text });
      notes.set(key, text);
    }
    incident.notes = [...notes.values()];
  }

  /** The first example is followed while its spans come in. It gives way only if it is gone or shows no retry. */
  private chooseExample(storm: Storm, { exampleTrace }: Surroundings): void {
    const { incident } = this;
    const held = incident.exampleTraceId ? exampleTrace(incident.exampleTraceId) : null;
    if (held && held.rows.length >= (incident.exampleTrace?.rows.length ?? 0)) incident.exampleTrace = held;
    if (incident.exampleTrace?.rows.some((row) => row.extra || row.denied) || !storm.exampleTraceId) return;
    const other = exampleTrace(storm.exampleTraceId);
    if (incident.exampleTrace && !other?.rows.some((row) => row.extra || row.denied)) return;
    incident.exampleTraceId = storm.exampleTraceId;
    incident.exampleTrace = other;
  }
}

function peak(a: number | null, b: number | null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}
