/** Runs `analyze`: read, report, and set the exit code. */

import type { Acceptance } from '../../analysis/findings/accepted.js';
import type { Finding } from '../../analysis/results.js';
import { settingsSchema } from '../../collector/settings.js';
import { counted } from '../../conventions/format.js';
import { parseSettings } from '../../conventions/settings-file.js';
import { SEVERITIES, type Severity } from '../../conventions/severities.js';
import { readSettingsFile } from '../files.js';
import { printWarning } from '../messages.js';
import { printJson, Screen } from '../screen.js';
import { UsageError } from '../usage-error.js';
import { markdownReport } from './markdown.js';
import { analyzePaths } from './read.js';
import { reportOf } from './report.js';
import { printReport } from './text.js';

export interface AnalyzeFlags {
  json?: true;
  markdown?: true;
  explain?: true;
  all?: true;
  failOn?: string[];
  config?: string;
}

export async function analyze(paths: string[], flags: AnalyzeFlags): Promise<void> {
  if (paths.length === 0 && process.stdin.isTTY)
    throw new UsageError('Name a trace file or a folder, as in: stormgauge analyze traces.jsonl');
  const acceptances = flags.config === undefined ? [] : readAcceptances(flags.config);
  const explain = flags.explain ?? false;
  const report = reportOf(
    await analyzePaths(paths.length > 0 ? paths : ['-'], { explain }),
    acceptances,
    explain,
  );
  for (const warning of report.warnings) printWarning(warning);

  const maxChains = flags.all ? Number.POSITIVE_INFINITY : 10;
  if (flags.json) printJson(report);
  else if (flags.markdown) process.stdout.write(markdownReport(report, maxChains));
  else printReport(new Screen(process.stdout), report, maxChains);

  const { failOn = [] } = flags;
  const failing = report.findings.filter((finding) => failOn.some((condition) => meets(finding, condition)));
  if (failing.length === 0) return;
  process.stderr.write(
    `failed: --fail-on ${failOn.join()} is met by ${counted(failing.length, 'finding')}\n`,
  );
  process.exitCode = 1;
}

function meets(finding: Finding, condition: string): boolean {
  const least = SEVERITIES.indexOf(condition as Severity);
  return least < 0 ? finding.rule === condition : SEVERITIES.indexOf(finding.severity) >= least;
}

/** It is the collector's file, checked whole, so that a misspelt key is caught here too. */
function readAcceptances(path: string): Acceptance[] {
  return readSettingsFile(path, (text, name) => parseSettings(text, settingsSchema, name)).accepted;
}
