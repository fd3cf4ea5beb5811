/** Replays a run through the collector's detection, and compares what it sent with the faults that were planted. */
import { Playback } from '../../dist/collector/replay/replay.js';
import { settingsSchema } from '../../dist/collector/settings.js';
import { Decoder } from './spans.mts';
import { rootCausesOf } from './storms.mts';
import { exportsOf, type Run } from './traffic.mts';

export const EPOCH_MS = Date.UTC(2026, 0, 1);

export function replayRun(run: Run) {
  const replay = new Playback(settingsSchema.parse({}));
  const decoder = new Decoder(EPOCH_MS);
  for (const { atMs, spans } of exportsOf(run))
    replay.ingest(
      spans.map((span) => decoder.spanOf(span)),
      EPOCH_MS + atMs,
    );
  replay.finish();
  const sent = replay.notifications.map(({ change, atMs, incident }) => ({
    ...incident,
    change,
    atMs: atMs - EPOCH_MS,
  }));
  // An alert that fires again after it has resolved wakes someone again, whatever its id.
  const raised = sent.filter(({ change }) => change === 'opened' || change === 'escalated');
  return {
    sent,
    pages: raised.filter(({ severity }) => severity === 'critical'),
    warnings: raised.filter(({ severity }) => severity === 'warning'),
    spans: replay.analysis.stats().spans,
  };
}

/** `problem` is null if each fault paged once under its own name, stayed firing to its end and then resolved. */
export function scoreStorm(run: Run) {
  const { sent, pages } = replayRun(run);
  const { faults } = run.conditions;
  const causes = faults.map((fault) => rootCausesOf(fault, run.conditions));
  const { fromMs, untilMs, shareAt } = faults[0];
  let lastMs = untilMs;
  while (shareAt(lastMs - 1) === 0) lastMs -= 1000;
  const ends = sent.filter(({ change, severity }) => change === 'resolved' && severity === 'critical');
  const problems = {
    'wrong cause': pages.some(({ rootCause }) => !causes.flat().includes(rootCause)),
    'no page': causes.some((names) => !pages.some(({ rootCause }) => names.includes(rootCause))),
    'paged again': pages.length > causes.length,
    'paged before the fault': pages.some(({ atMs }) => atMs < fromMs),
    'resolved early': ends.some(({ atMs }) => atMs < lastMs),
    'never resolved': ends.length < pages.length,
  };
  return {
    sent,
    problem: Object.keys(problems).find((name) => problems[name]) ?? null,
    pageMs: pages[0]?.atMs - fromMs,
    resolveMs: ends.at(-1)?.atMs - lastMs,
  };
}
