import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { BriefIncident, StatusAnswer } from '../collector/api-types.js';

export type Status = StatusAnswer['status'];

/** What the page polls for whichever view is open. A view is drawn only once both have come. */
interface Overview {
  status: Status;
  incidents: BriefIncident[];
}

export const OverviewContext = createContext<Overview | undefined>(undefined);

export const useOverview = () => useContext(OverviewContext) as Overview;

/** With no span for this long, "no storm" would be a guess. */
const SPANLESS_MS = 30_000;

/** How long no span has arrived, or 0 if that is too short to matter. */
export function spanlessMs({ nowMs, lastSpanAtMs, startedAtMs }: Status): number {
  const ms = nowMs - (lastSpanAtMs ?? startedAtMs);
  return ms > SPANLESS_MS ? ms : 0;
}
