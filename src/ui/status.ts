import { createContext } from 'preact';
import type { StatusAnswer } from '../collector/api-types.js';

export type Status = StatusAnswer['status'];

/** The latest status, for the controls that depend on what the collector accepts. */
export const CollectorStatus = createContext<Status | undefined>(undefined);

/** With no span for this long, "no storm" would be a guess. */
const SPANLESS_MS = 30_000;

/** How long no span has arrived, or 0 if that is too short to matter. */
export function spanlessMs({ nowMs, lastSpanAtMs, startedAtMs }: Status): number {
  const ms = nowMs - (lastSpanAtMs ?? startedAtMs);
  return ms > SPANLESS_MS ? ms : 0;
}
