import type { StatusAnswer } from '../collector/api-types.js';

export type Status = StatusAnswer['status'];

/** With no span for this long, "no storm" would be a guess. */
const SILENCE_MS = 30_000;

/** How long no span has arrived, or 0 if that is too short to matter. */
export function silenceMs({ nowMs, lastSpanAtMs, startedAtMs }: Status): number {
  const ms = nowMs - (lastSpanAtMs ?? startedAtMs);
  return ms > SILENCE_MS ? ms : 0;
}
