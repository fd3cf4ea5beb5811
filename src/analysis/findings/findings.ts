import { backoffAdvice, type Retrier, retrierText, retryAdvice } from '../../conventions/retriers.js';
import { SEVERITIES } from '../../conventions/severities.js';
import { rankChains } from '../graph/chains.js';
import type { Graph, GraphEdge } from '../graph/graph.js';
import { OTHER } from '../names/service.js';
import type { Finding } from '../results.js';
import { retryMultiplication } from './retry-multiplication.js';
import type { EdgeRule } from './rule.js';
import { EDGE_RULES, RULES } from './rules.js';

export function findingsOf(graph: Graph): Finding[] {
  const edges = graph.shownEdges().filter(({ caller, callee }) => caller !== OTHER && callee !== OTHER);
  return [...retryMultiplication(rankChains(graph)), ...edges.flatMap(judgeEdge)].sort(
    (a, b) => bySeverityAndSize(a, b) || RULES.indexOf(a.rule) - RULES.indexOf(b.rule),
  );
}

export function bySeverityAndSize(a: Finding, b: Finding): number {
  return SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || b.size - a.size;
}

function judgeEdge(edge: GraphEdge): Finding[] {
  const { caller, callee, kind, queueSystem, retrier } = edge;
  // If a proxy makes the retries, the finding names it and not the caller.
  const subject = retrier?.by === 'proxy' && !retrier.unconfirmed ? `${caller}'s proxy` : caller;
  const periods = [edge.evidence, edge.earlierEvidence].flatMap((evidence) =>
    evidence && evidence.retries.seen + evidence.abandonment.answered > 0 ? [evidence] : [],
  );
  return EDGE_RULES.filter((rule) => rule.edges.includes(kind)).flatMap((rule) => {
    for (const evidence of periods) {
      const fault = rule.judge(evidence, { caller: subject, callee, kind, queueSystem });
      if (!fault) continue;
      const exampleTraceId = evidence.examples.get(rule.name)?.traceId ?? '';
      const named = retrier &&
        rule.settingToChange && { retrier, fix: `${fault.fix} ${whoRetries(retrier, rule)}` };
      return [{ rule: rule.name, caller, callee, ...fault, ...named, exampleTraceId }];
    }
    return [];
  });
}

function whoRetries(retrier: Retrier, { settingToChange }: EdgeRule): string {
  if (settingToChange === 'attempts') return `Meanwhile, ${retryAdvice(retrier, 2)}.`;
  const advice = settingToChange === 'backoff' && backoffAdvice(retrier);
  return `The retries come from ${retrierText(retrier)}${advice ? `: ${advice}` : ''}.`;
}
