/** When an alert that is already firing is worth sending again: a few times, as the picture grows. */
import type { Incident } from '../incident.js';

/** The least wait before each update. Past the last, only a change of kind is news. */
const WAITS_MS = [5000, 15_000, 60_000, 300_000];
const KIND_WAIT_MS = 15_000;
const MAX_UPDATES = 8;
const GROWTH = 1.5;

type Told = Pick<Incident, 'kind' | 'callers' | 'amplification' | 'userFailureShare' | 'notes'>;

export class Updates {
  private told: Told | null = null;
  private toldAtMs = 0;
  private sent = -1;

  noteTold({ kind, callers, amplification, userFailureShare, notes }: Incident, nowMs: number): void {
    this.told = { kind, callers, amplification, userFailureShare, notes };
    this.toldAtMs = nowMs;
    this.sent++;
  }

  isDue(incident: Incident, nowMs: number): boolean {
    const { told, sent } = this;
    if (!told || sent >= MAX_UPDATES || incident.stoppedAtMs !== null) return false;
    const waitedMs = nowMs - this.toldAtMs;
    const waitMs = WAITS_MS[sent] ?? Number.POSITIVE_INFINITY;
    if (incident.kind !== told.kind) return waitedMs >= Math.min(waitMs, KIND_WAIT_MS);
    return waitedMs >= waitMs && hasGrown(incident, told);
  }
}

function hasGrown(now: Told, told: Told): boolean {
  const grew = (figure: number | null, before: number | null) =>
    figure !== null && (before === null || figure > GROWTH * before);
  const isTold = ({ caller, callee, maxAttempts }: Told['callers'][number]) =>
    told.callers.some(
      (old) => old.caller === caller && old.callee === callee && old.maxAttempts >= maxAttempts,
    );
  return (
    grew(now.amplification, told.amplification) ||
    grew(now.userFailureShare, told.userFailureShare) ||
    !now.callers.every(isTold) ||
    now.notes.length > told.notes.length
  );
}
