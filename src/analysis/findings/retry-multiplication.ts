import { formatCount, formatTimes } from '../../conventions/format.js';
import { retryAdvice } from '../../conventions/retriers.js';
import type { RankedChain } from '../graph/chains.js';
import type { GraphEdge } from '../graph/graph.js';
import type { Chain, Finding } from '../results.js';
import { redeliveryAdvice } from './redelivery-advice.js';

const MAX_SAFE = 5;
const CRITICAL = 25;
/** If only one hop retries, it needs this many retries in all, since one long run of attempts may be a poll. */
const MIN_LONE_RETRIES = 15;

/** The one rule about chains: one finding for each first retrying service and leaf, from its worst chain. */
export function retryMultiplication(routes: RankedChain[]): Finding[] {
  const findings = new Map<string, Finding>();
  for (const route of routes) {
    const finding = route.chain.worstCase > MAX_SAFE ? judge(route) : null;
    const key = JSON.stringify([finding?.caller, finding?.callee]);
    if (finding && !findings.has(key)) findings.set(key, finding);
  }
  return [...findings.values()];
}

function judge({ chain, flows }: RankedChain): Finding | null {
  const retrying = flows.filter((flow) => flow.maxAttempts.value > 1);
  const [first] = retrying;
  const last = flows.at(-1);
  if (!first || !last) return null;
  const isLone = retrying.length === 1;
  if (isLone && first.edge.attempts - first.edge.calls < MIN_LONE_RETRIES) return null;
  if (!isLone && retrying.every((flow) => flow.cooperates)) return null;
  // A job that calls nothing loads nobody else, and `poison-message` covers its redeliveries.
  if (isLone && first === last && first.edge.kind === 'delivery') return null;
  const { worstCase } = chain;
  const leaf = last.edge.callee;
  const hops = retrying.map(({ edge, maxAttempts }) => {
    const what = edge.kind === 'delivery' ? ' deliveries' : '';
    return `${maxAttempts.value}${what} on ${edge.caller} → ${edge.callee}`;
  });
  const seen =
    (chain.amplification ?? 1) > 1
      ? ` These traces show ${formatTimes(chain.amplification)} at ${leaf}.`
      : '';
  const unit = first.edge.kind === 'delivery' ? 'message' : 'call';
  return {
    rule: 'retry-multiplication',
    severity: worstCase >= CRITICAL ? 'critical' : 'warning',
    size: Math.round(last.edge.extraAttempts),
    caller: first.edge.caller,
    callee: leaf,
    message: `If ${leaf} fails, each ${unit} from ${first.edge.caller} can reach it ${formatCount(worstCase)} times.`,
    evidence: `Most attempts seen in one call: ${hops.join(', ')}.${seen}`,
    ...fixFor(
      chain,
      retrying.map(({ edge }) => edge),
    ),
    exampleTraceId: first.example?.traceId ?? '',
  };
}

function fixFor({ bestCut, worstCase }: Chain, retrying: GraphEdge[]): Pick<Finding, 'fix' | 'retrier'> {
  const queue = retrying.find(({ kind }) => kind === 'delivery');
  const forQueue = queue ? `For ${queue.caller}, ${redeliveryAdvice(queue.queueSystem)}.` : '';
  const toCut = retrying.find(
    ({ caller, callee }) => caller === bestCut?.caller && callee === bestCut.callee,
  );
  const { caller, callee, kind, retrier } = toCut ?? (retrying[0] as GraphEdge);
  const named = retrier && { retrier };
  if (!bestCut) {
    const lower = retrier
      ? `On ${caller} → ${callee}, ${retryAdvice(retrier, 3)}.`
      : `Lower the attempts that ${caller} makes to ${callee} to 3.`;
    return { fix: forQueue || lower, ...named };
  }
  const how = retrier && kind === 'call' ? `: ${retryAdvice(retrier, 1)}` : '';
  const cut = `Removing the retries of ${caller} → ${callee} cuts the worst case from ${formatTimes(worstCase)} to ${formatTimes(bestCut.worstCase)}${how}.`;
  const fix = `Retry on one hop only. ${cut} Under protect, attempts add instead of multiplying. ${forQueue}`;
  return { fix: fix.trim(), ...named };
}
