/** Runs `replay`: read the recording, play it, and report. */
import { alertsOf } from '../../collector/notify/alert.js';
import { Recording } from '../../collector/replay/recording.js';
import { Playback } from '../../collector/replay/replay.js';
import { orStandardInput } from '../analyze/inputs.js';
import { readPaths } from '../analyze/read.js';
import { readCollectorSettings } from '../collector-settings.js';
import { printWarning } from '../messages.js';
import { printJson, Screen } from '../screen.js';
import { printReplay, type ReplayReport } from './print.js';

export interface ReplayFlags {
  json?: true;
  config?: string;
}

export async function replay(paths: string[], flags: ReplayFlags): Promise<void> {
  const playback = new Playback(readCollectorSettings(flags.config));
  const report = await play(orStandardInput(paths, 'replay'), playback);
  for (const warning of report.warnings) printWarning(warning);
  if (flags.json) printJson(report);
  else printReplay(new Screen(process.stdout), report);
}

async function play(paths: string[], replay: Playback): Promise<ReplayReport> {
  const recording = new Recording();
  const { spans, warnings } = await readPaths(paths, (batch, atMs) => recording.add(batch, atMs));
  let fromMs = Number.POSITIVE_INFINITY;
  let toMs = 0;
  for (const arrival of recording.arrivals()) {
    replay.ingest(arrival.spans, arrival.atMs);
    fromMs = Math.min(fromMs, arrival.atMs);
    toMs = arrival.atMs;
  }
  replay.finish();
  if (replay.analysis.evictions > 0)
    warnings.push(
      'a collector would have run out of room for spans, so counts are partial: raise limits.spans',
    );
  return {
    notifications: replay.notifications.flatMap((notification) =>
      alertsOf(notification, '').map(({ status, labels, annotations }) => ({
        atMs: notification.atMs,
        change: notification.change,
        status,
        labels,
        annotations,
      })),
    ),
    spans,
    fromMs,
    toMs,
    warnings,
  };
}
