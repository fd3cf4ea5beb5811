import { policyOf, type Route } from '../graph/chains.js';
import type { Finding } from '../results.js';
import { count } from '../wording.js';

const MAX_SAFE = 5;
const CRITICAL = 25;
/** One long run of attempts on one hop may be a poll, so a lone hop needs several calls' worth. */
const MIN_LONE_RETRIES = 15;

/** The one rule about chains: one finding for each first retrying service and leaf, from its worst chain. */
export function retryMultiplication(routes: Route[]): Finding[] {
  const findings = new Map<string, Finding>();
  for (const route of routes) {
    const finding = route.chain.worstCase > MAX_SAFE ? judge(route) : null;
    const key = JSON.stringify([finding?.caller, finding?.callee]);
    if (finding && !findings.has(key)) findings.set(key, finding);
  }
  return [...findings.values()];
}

function judge({ chain, flows }: Route): Finding | null {
  const retrying = flows.filter((flow) => flow.maxAttempts.value > 1);
  const [first] = retrying;
  const leaf = chain.path.at(-1);
  const { bestCut, worstCase } = chain;
  if (!first || !leaf || !bestCut) return null;
  const lone = retrying.length === 1;
  if (
    lone
      ? first.edge.attempts - first.edge.calls < MIN_LONE_RETRIES
      : retrying.every((flow) => policyOf(flow).cooperates)
  )
    return null;
  const hops = retrying.map(
    ({ edge, maxAttempts }) => `${maxAttempts.value} on ${edge.caller} → ${edge.callee}`,
  );
  const seen =
    (chain.amplification ?? 1) > 1
      ? ` These traces show ${Number(chain.amplification?.toFixed(1))}× at ${leaf}.`
      : '';
  return {
    rule: 'retry-multiplication',
    severity: worstCase >= CRITICAL ? 'critical' : 'warning',
    caller: first.edge.caller,
    callee: leaf,
    message: `If ${leaf} fails, each call from ${first.edge.caller} can reach it ${count(worstCase)} times.`,
    evidence: `Most attempts seen in one call: ${hops.join(', ')}.${seen}`,
    fix: lone
      ? `Lower the attempts that ${first.edge.caller} makes to ${first.edge.callee} to 3.`
      : `Retry on one hop only. Removing the retries of ${bestCut.caller} → ${bestCut.callee} cuts the worst case from ${count(worstCase)}× to ${count(bestCut.worstCase)}×. Under protect, attempts add instead of multiplying.`,
    exampleTraceId: first.exampleTraceId,
  };
}
