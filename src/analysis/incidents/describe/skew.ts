/** Corrects for clock skew: gives the times of a service's spans by the collector's clock. */
import { groupBy, maxOf, minOf, sumOf } from '../../lists.js';
import { HISTORY_SECONDS } from '../../recent/seconds.js';
import type { FailureRow, ServiceLog } from '../../recent/service-log.js';
import type { TrafficLog } from '../../recent/traffic-log.js';

/** A service's clock is trusted if the least delay from a span's end to its arrival is within this range. */
const PLAUSIBLE_LAG_MS = { least: -1000, most: 10_000 };
const USUAL_LAG_MS = 1000;

/** What to add to the service's times: 0 if its clock is trusted, and else its lag, rounded to whole seconds. */
export function clockOffsetMs({ lagMs, earlierLagMs }: ServiceLog): number {
  const lag = Math.min(lagMs, earlierLagMs);
  if (!Number.isFinite(lag) || (lag >= PLAUSIBLE_LAG_MS.least && lag <= PLAUSIBLE_LAG_MS.most)) return 0;
  return Math.round((lag - USUAL_LAG_MS / 2) / 1000) * 1000;
}

/** When the first and the last failing attempt in these rows began, by the caller that has the most of them. */
export function failureTimes(
  rows: FailureRow[],
  log: TrafficLog,
): { firstMs: number; lastMs: number } | null {
  const failing = rows.filter(({ traces }) => traces.failing > 0);
  if (failing.length === 0) return null;
  const heardMs = maxOf(failing, ({ grewAtMs }) => grewAtMs);
  const firstHeardMs = minOf(failing, ({ second }) => second + 1) * 1000;
  const flows = failing.flatMap(({ roots }) => [...roots]).filter(([, { traces }]) => traces > 0);
  const [busiest] = [...groupBy(flows, ([flow]) => flow.from.service)].sort(
    ([, a], [, b]) => sumOf(b, ([, { traces }]) => traces) - sumOf(a, ([, { traces }]) => traces),
  );
  if (!busiest) return { firstMs: firstHeardMs - USUAL_LAG_MS, lastMs: heardMs };
  const [caller, own] = busiest;
  const offsetMs = clockOffsetMs(log.of(caller));
  const firstMs = offsetMs + minOf(own, ([, counts]) => counts.firstMs);
  const lastMs = offsetMs + maxOf(own, ([, counts]) => counts.lastMs);
  // The offset fits the service's fastest clock. Another instance may be hours behind, so a time that is too old is
  // replaced by the time of arrival.
  const believed = (atMs: number, otherwiseMs: number) =>
    atMs < firstHeardMs - HISTORY_SECONDS * 1000 ? otherwiseMs : Math.round(Math.min(heardMs, atMs));
  return { firstMs: believed(firstMs, firstHeardMs - USUAL_LAG_MS), lastMs: believed(lastMs, heardMs) };
}
