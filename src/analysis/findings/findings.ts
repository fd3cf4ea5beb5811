import { RULES, SEVERITIES } from '../../conventions/rules.js';
import { rankRoutes } from '../graph/chains.js';
import type { Graph, GraphEdge } from '../graph/graph.js';
import { OTHER } from '../names/service.js';
import type { Finding } from '../results.js';
import { EDGE_RULES } from './edge-rules.js';
import { retryMultiplication } from './retry-multiplication.js';

/** By severity, and then by size. */
export function findingsOf(graph: Graph): Finding[] {
  const edges = graph.shownEdges().filter(({ caller, callee }) => caller !== OTHER && callee !== OTHER);
  return [...retryMultiplication(rankRoutes(graph)), ...edges.flatMap(judgeEdge)].sort(
    (a, b) =>
      SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) ||
      b.size - a.size ||
      RULES.indexOf(a.rule) - RULES.indexOf(b.rule),
  );
}

function judgeEdge(edge: GraphEdge): Finding[] {
  const { caller, callee, kind } = edge;
  const periods = [edge.evidence, edge.earlierEvidence].flatMap((evidence) =>
    evidence && evidence.retries.seen + evidence.abandonment.answered > 0 ? [evidence] : [],
  );
  return EDGE_RULES.filter((rule) => rule.edges.includes(kind)).flatMap((rule) => {
    for (const evidence of periods) {
      const verdict = rule.judge(evidence, edge);
      const exampleTraceId = evidence.examples.get(rule.name)?.traceId ?? '';
      if (verdict) return [{ rule: rule.name, caller, callee, ...verdict, exampleTraceId }];
    }
    return [];
  });
}
