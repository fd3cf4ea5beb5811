// Feeds a scenario's spans through the real analysis and detector, on a fake clock.
import { IncidentDetector } from '../../../src/analysis/incidents/detector.js';
import { liveAnalysis } from '../../../src/collector/observer.js';
import { settingsSchema } from '../../../src/collector/settings.js';
import { chainOf, playScenario, START_MS } from '../../support/scenario-spans.js';

export const FAULT = { fromMs: 6000, untilMs: 18_000 };
export const CHAIN = ['gateway', 'orders', 'inventory', 'db'];

/** The usual chain, with these changes. `alerts` reads like `['opened critical db', 'resolved critical db']`. */
export function watch({
  thresholds = {},
  partial = false,
  joinAtMs = 0,
  backlogUntilMs = 0,
  stall = { fromMs: 0, untilMs: 0 },
  keep = (exports) => exports,
  unfinished,
  onLook = (_incidents, _atMs) => {},
  ...changes
}) {
  const scenario = {
    calls: chainOf(CHAIN),
    users: [{ at: 'gateway', perSecond: 2 }],
    faults: [{ at: 'db', ...FAULT }],
    durationMs: 36_000,
    ...changes,
  };
  const exports = keep(playScenario(scenario)).filter(({ atMs }) => atMs >= joinAtMs);
  // The wait for a resolution is short, so that there is less to play.
  const settings = settingsSchema.parse({ incidents: { resolveAfter: '7s', ...thresholds } });
  const analysis = liveAnalysis(settings);
  const detector = new IncidentDetector(settings.incidents, unfinished);
  const changesSeen = [];
  const incidents = new Set();
  for (let atMs = Math.max(joinAtMs, backlogUntilMs), next = 0; atMs <= scenario.durationMs; atMs += 500) {
    if (atMs >= stall.fromMs && atMs < stall.untilMs) continue;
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
    onLook(detector.firing(), atMs);
  }
  const updates = changesSeen.filter(({ change }) => change === 'updated');
  const others = changesSeen.filter(({ change }) => change !== 'updated');
  const alerts = others
    .filter(({ incident }) => incident.alerting)
    .map(({ change, incident }) => `${change} ${incident.severity} ${incident.rootCause}`);
  return { alerts, changes: others, updates, incidents: [...incidents] };
}

export const oneCritical = (rootCause) => [`opened critical ${rootCause}`, `resolved critical ${rootCause}`];
