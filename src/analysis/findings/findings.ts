import { RULES, SEVERITIES } from '../../conventions/rules.js';
import { rankRoutes } from '../graph/chains.js';
import type { Graph, GraphEdge } from '../graph/graph.js';
import { OTHER } from '../names/service.js';
import type { Finding } from '../results.js';
import { fixedBackoff } from './fixed-backoff.js';
import { noBackoff } from './no-backoff.js';
import { noJitter } from './no-jitter.js';
import { noRetryBudget } from './no-retry-budget.js';
import { nonIdempotentRetry } from './non-idempotent-retry.js';
import { nonRetryableRetry } from './non-retryable-retry.js';
import { retryAfterIgnored } from './retry-after-ignored.js';
import { retryMultiplication } from './retry-multiplication.js';
import type { EdgeRule } from './rule.js';
import { thunderingHerd } from './thundering-herd.js';
import { timeoutInversion } from './timeout-inversion.js';

const EDGE_RULES: EdgeRule[] = [
  noBackoff,
  fixedBackoff,
  noJitter,
  nonIdempotentRetry,
  nonRetryableRetry,
  timeoutInversion,
  noRetryBudget,
  retryAfterIgnored,
  thunderingHerd,
];

export function findingsOf(graph: Graph): Finding[] {
  const edges = graph.shownEdges().filter(({ caller, callee }) => caller !== OTHER && callee !== OTHER);
  return [...retryMultiplication(rankRoutes(graph)), ...edges.flatMap(judgeEdge)].sort(
    (a, b) =>
      SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) ||
      RULES.indexOf(a.rule) - RULES.indexOf(b.rule),
  );
}

function judgeEdge(edge: GraphEdge): Finding[] {
  const { caller, callee } = edge;
  const periods = [edge.evidence, edge.earlierEvidence].flatMap((evidence) =>
    evidence && evidence.retries.seen + evidence.abandonment.witnessed > 0 ? [evidence] : [],
  );
  return EDGE_RULES.flatMap((rule) => {
    for (const evidence of periods) {
      const verdict = rule.judge(evidence, edge);
      if (verdict) return [{ rule: rule.name, caller, callee, ...verdict }];
    }
    return [];
  });
}
