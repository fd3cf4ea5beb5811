/** The sentences that the terminal report and the Markdown report share. */

import { RULES } from '../../analysis/findings/rules.js';
import { sumOf } from '../../analysis/lists.js';
import type { Chain, ChainHop, Edge } from '../../analysis/results.js';
import { counted, formatCount, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { retrierText } from '../../conventions/retriers.js';
import { SEVERITIES } from '../../conventions/severities.js';
import type { AnalyzeReport } from './report.js';

export const LEGEND =
  "Each hop's amplification (×) is its load over the load with no retries. A chain's worst case is the amplification that an outage of its last service would bring.";

const HOP_WORDS = {
  call: { call: 'call', attempt: 'attempt', attempts: 'attempts', retries: 'retries' },
  publish: { call: 'message', attempt: 'message', attempts: 'messages', retries: 'retries' },
  delivery: { call: 'message', attempt: 'delivery', attempts: 'deliveries', retries: 'redeliveries' },
};

export function overview({ traces, spans, services, files, edges }: AnalyzeReport): string {
  const sent = edges.filter(({ kind }) => kind !== 'delivery');
  const delivered = edges.filter(({ kind }) => kind === 'delivery');
  const calls = sumOf(sent, (edge) => edge.calls);
  const retries = sumOf(sent, (edge) => edge.attempts - edge.calls);
  const redeliveries = sumOf(delivered, (edge) => edge.attempts - edge.calls);
  const fromQueues = redeliveries > 0 ? ` and ${counted(redeliveries, 'redelivery', 'redeliveries')}` : '';
  const data = `${counted(traces, 'trace')} (${counted(spans, 'span')}, ${counted(services, 'service')})`;
  return `Read ${data} from ${counted(files, 'file')}: ${counted(calls, 'call')} on ${counted(edges.length, 'edge')}, with ${counted(retries, 'retry', 'retries')}${fromQueues}.`;
}

export function findingsHeadline({ findings, accepted }: AnalyzeReport): string {
  const tally = SEVERITIES.toReversed().flatMap((level) => {
    const { length } = findings.filter(({ severity }) => severity === level);
    return length > 0 ? [`${length} ${level}`] : [];
  });
  const open =
    findings.length === 0 ? 'No findings' : `${counted(findings.length, 'finding')} (${tally.join(', ')})`;
  return accepted.length > 0 ? `${open}, besides ${accepted.length} accepted` : open;
}

/** For a report with no findings: says what was checked, so that the reader can judge that result. */
export function whatWasChecked({ edges, traces }: AnalyzeReport): string {
  const checked = `Checked ${counted(edges.length, 'edge')} in ${counted(traces, 'trace')} against ${RULES.length} rules: ${RULES.join(', ')}.`;
  if (edges.length === 0)
    return `${checked} These traces show no calls between services, so there was nothing to judge. Check that outbound calls are traced.`;
  const untested = edges.filter((edge) => edge.failures === 0 && edge.attempts === edge.calls).length;
  const blind =
    untested > 0
      ? ` On ${counted(untested, 'edge')} no call failed, so any retry policy there is unseen.`
      : '';
  return `${checked} A rule stays silent until it has enough samples.${blind}`;
}

export function hopFacts(hop: ChainHop, edge: Edge | undefined): string {
  const words = HOP_WORDS[hop.kind];
  const most = hop.maxAttempts > 1 ? `up to ${hop.maxAttempts} a ${words.call}` : `no ${words.retries}`;
  const facts = [counted(edge?.attempts ?? 0, words.attempt, words.attempts), most];
  if (edge?.retrier) facts.push(`retried by ${retrierText(edge.retrier)}`);
  if (edge?.failures) facts.push(`${formatShare(edge.failures / edge.attempts)} failed`);
  if (edge?.denied) facts.push(`${formatCount(edge.denied)} denied`);
  if (edge?.held) facts.push(`${formatCount(edge.held)} held`);
  if (hop.protected) facts.push('protected');
  return facts.join(', ');
}

export function bestCut({ bestCut: cut, worstCase }: Chain): string {
  if (!cut) return '';
  return `Removing the retries of ${cut.caller} → ${cut.callee} cuts the worst case from ${formatTimes(worstCase)} to ${formatTimes(cut.worstCase)}.`;
}

export function wastedWork(wasted: AnalyzeReport['wastedWork'][number]): string {
  const { caller, callee, requests, workMs, calls } = wasted;
  const more = calls > 0 ? `, and made ${counted(calls, 'more call')}` : '';
  return `${callee} worked ${formatDuration(workMs)} on ${counted(requests, 'request')} that ${caller} had given up on${more}.`;
}

export function moreChains(count: number): string {
  return `… and ${counted(count, 'more chain')}; --all shows them.`;
}
