// Feeds a scenario's spans through the real analysis and detector, on a fake clock.
import { Analysis } from '../../../src/analysis/analysis.js';
import { IncidentDetector } from '../../../src/analysis/incidents/detector.js';
import { DEFAULT_THRESHOLDS } from '../../../src/analysis/incidents/thresholds.js';
import { chainOf, playScenario, START_MS } from '../../support/scenario-spans.js';

export const FAULT = { fromMs: 6000, untilMs: 18_000 };
export const CHAIN = ['gateway', 'orders', 'inventory', 'db'];

/** The usual chain, with these changes. `alerts` reads like `['opened critical db', 'resolved critical db']`. */
export function watch({
  thresholds = {},
  partial = false,
  joinAtMs = 0,
  backlogUntilMs = 0,
  unfinished,
  ...changes
}) {
  const scenario = {
    calls: chainOf(CHAIN),
    users: [{ at: 'gateway', perSecond: 2 }],
    faults: [{ at: 'db', ...FAULT }],
    durationMs: 36_000,
    ...changes,
  };
  const exports = playScenario(scenario).filter(({ atMs }) => atMs >= joinAtMs);
  const analysis = new Analysis();
  const detector = new IncidentDetector({ ...DEFAULT_THRESHOLDS, ...thresholds }, unfinished);
  const changesSeen = [];
  const incidents = new Set();
  for (let atMs = Math.max(joinAtMs, backlogUntilMs), next = 0; atMs <= scenario.durationMs; atMs += 500) {
    const nowMs = START_MS + atMs;
    const batch = [];
    while (exports[next]?.atMs <= atMs) batch.push(exports[next++].span);
    analysis.ingest(batch, nowMs);
    while (analysis.advance(nowMs));
    const exampleTrace = (traceId) => analysis.exampleTrace(traceId);
    for (const { change, incident } of detector.evaluate(nowMs, {
      activity: analysis.activity(nowMs),
      exampleTrace,
      partial,
    })) {
      changesSeen.push({ change, atMs, incident: structuredClone(incident) });
      incidents.add(incident);
    }
  }
  const alerts = changesSeen
    .filter(({ incident }) => incident.kind !== 'contained')
    .map(({ change, incident }) => `${change} ${incident.severity} ${incident.rootCause}`);
  return { alerts, changes: changesSeen, incidents: [...incidents] };
}

export const oneCritical = (rootCause) => [`opened critical ${rootCause}`, `resolved critical ${rootCause}`];
