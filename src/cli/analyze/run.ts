/** Runs `analyze`: read, report, and set the exit code. */

import type { Finding } from '../../analysis/results.js';
import { counted } from '../../conventions/format.js';
import { SEVERITIES, type Severity } from '../../conventions/severities.js';
import { printWarning } from '../messages.js';
import { printJson, Screen } from '../screen.js';
import { orStandardInput } from './inputs.js';
import { markdownReport } from './markdown.js';
import { reportOn } from './report.js';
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
  // Without --config, the schema and the YAML parser are never loaded.
  const settings =
    flags.config === undefined
      ? undefined
      : (await import('../collector-settings.js')).readCollectorSettings(flags.config);
  const report = await reportOn(orStandardInput(paths, 'analyze'), settings?.accepted ?? [], flags.explain);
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
