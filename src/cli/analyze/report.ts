/** Everything that `analyze` has to say. `--json` prints it as it is, so a field may be added but never renamed. */
import { type Acceptance, accepts } from '../../analysis/findings/accepted.js';
import type { Finding } from '../../analysis/results.js';
import { analyzePaths } from './read.js';

/** docs/analyze.md describes each field. */
export type AnalyzeReport = Awaited<ReturnType<typeof reportOn>>;

export async function reportOn(paths: string[], acceptances: Acceptance[], explain = false) {
  const { analysis, files, spans, skippedRecords, warnings } = await analyzePaths(paths, explain);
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
    warnings: [...warnings, ...unused],
    ...(explain && { retries: analysis.retries(), redeliveries: analysis.redeliveries() }),
  };
}
