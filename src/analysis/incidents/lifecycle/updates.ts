/** Decides when an alert that is already firing is sent again with new figures. That happens only a few times. */
import type { Incident, IncidentHop } from '../../incident.js';
import { isSameEdge } from '../describe/paths.js';

/** The least wait before the first update, the second and so on. After these, only a change of `kind` is sent. */
const WAITS_MS = [5000, 15_000, 60_000, 300_000];
const KIND_WAIT_MS = 15_000;
const MAX_UPDATES = 8;
/** A figure is news once it is this many times what receivers were told. */
const GROWTH = 1.5;

export class Updates {
  /** A shallow copy will do: the lists that are compared are replaced, and never changed in place. */
  private told: Incident;
  private sent = 0;

  constructor(
    private readonly incident: Incident,
    private toldAtMs: number,
  ) {
    this.told = { ...incident };
  }

  noteTold(nowMs: number): void {
    this.told = { ...this.incident };
    this.toldAtMs = nowMs;
    this.sent++;
  }

  isDue(nowMs: number): boolean {
    const { incident, told, sent } = this;
    if (sent >= MAX_UPDATES || incident.stoppedAtMs !== null) return false;
    const waitedMs = nowMs - this.toldAtMs;
    const waitMs = WAITS_MS[sent] ?? Infinity;
    if (incident.kind !== told.kind) return waitedMs >= Math.min(waitMs, KIND_WAIT_MS);
    return waitedMs >= waitMs && hasNews(incident, told);
  }
}

function hasNews(now: Incident, told: Incident): boolean {
  const grew = (figure: number | null, before: number | null) =>
    figure !== null && (before === null || figure > GROWTH * before);
  const isTold = (edge: IncidentHop) =>
    told.callers.some(
      (old) => isSameEdge(old, edge) && old.maxAttempts >= edge.maxAttempts && (old.retrier || !edge.retrier),
    );
  return (
    grew(now.amplification, told.amplification) ||
    grew(now.userFailureShare, told.userFailureShare) ||
    !now.callers.every(isTold) ||
    now.cutFirst?.caller !== told.cutFirst?.caller ||
    now.notes.length > told.notes.length
  );
}
