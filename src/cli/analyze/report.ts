/** Everything that `analyze` has to say. `--json` prints it as it is, so a field may be added but never renamed. */

import { type Acceptance, accepts } from '../../analysis/findings/accepted.js';
import type { Chain, Edge, Finding, Retry, Stats } from '../../analysis/results.js';
import type { AnalyzedPaths } from './read.js';

export interface AnalyzeReport {
  files: number;
  traces: number;
  spans: number;
  services: number;
  /** Exports of metrics or logs. */
  skippedRecords: number;
  edges: Edge[];
  chains: Chain[];
  /** Without the accepted ones. */
  findings: Finding[];
  accepted: (Finding & { reason: string })[];
  wastedWork: Stats['wastedWork'];
  /** How sampling, missing spans or a limit bear on the answer. */
  caveats: string[];
  /** About the input. */
  warnings: string[];
  retries?: Retry[];
  redeliveries?: Retry[];
}

export function reportOf(read: AnalyzedPaths, acceptances: Acceptance[], explain: boolean): AnalyzeReport {
  const { analysis, files, spans, skippedRecords } = read;
  const { traces, services, wastedWork, caveats } = analysis.stats();
  const all = analysis.findings();
  const reasonFor = (finding: Finding) =>
    acceptances.find((acceptance) => accepts(acceptance, finding))?.reason;
  const unused = acceptances
    .filter((acceptance) => !all.some((finding) => accepts(acceptance, finding)))
    .map(
      ({ rule, caller = 'any caller', callee = 'any callee' }) =>
        `the accepted finding ${rule} (${caller} → ${callee}) matches nothing in these traces`,
    );
  return {
    files,
    traces,
    spans,
    services,
    skippedRecords,
    edges: analysis.edges(),
    chains: analysis.chains(),
    findings: all.filter((finding) => !reasonFor(finding)),
    accepted: all.flatMap((finding) => {
      const reason = reasonFor(finding);
      return reason ? [{ ...finding, reason }] : [];
    }),
    wastedWork,
    caveats,
    warnings: [...read.warnings, ...unused],
    ...(explain && { retries: analysis.retries(), redeliveries: analysis.redeliveries() }),
  };
}
