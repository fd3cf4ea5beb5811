/** The two kinds of Prometheus rule, and the expressions that they share. */
import type { Metric } from '../../src/conventions/metric.js';

export type Rule = Record<string, unknown>;

interface Alert {
  expr: string;
  for?: string;
  /** Left out when the series carries its own. */
  severity?: 'warning' | 'critical';
  summary: string;
  description: string;
}

export function alert(name: string, { severity, summary, description, expr, ...timing }: Alert): Rule {
  return {
    alert: name,
    expr: tidy(expr),
    ...timing,
    ...(severity && { labels: { severity } }),
    annotations: { summary, description, runbook_url: `docs/runbooks.md#${name.toLowerCase()}` },
  };
}

export function record(name: string, expr: string): { record: string; expr: string } {
  return { record: name, expr: tidy(expr) };
}

/**
 * What a counter gained in the last minute, summed over instances. `increase` misses all that a
 * series is born with, so a new series counts whole, unless it is only its target that is new to Prometheus.
 */
export function lastMinute(level: string, { name }: Metric, by: string, matchers = '') {
  const series = name + matchers;
  return record(
    `${level}:${name.replace(/_total$/, '')}:increase1m`,
    `sum by (${by}) (
        (
          ${series}
          unless last_over_time(${series}[10m] offset 1m)
          unless count_over_time(${series}[10m]) >= on (job, instance) group_left max by (job, instance) (count_over_time(up[10m]))
        )
        or increase(${series}[1m])
      )`,
  );
}

/** Removes the source's own indentation from an expression's later lines. */
function tidy(expr: string): string {
  return expr.replace(/\n {6}/g, '\n');
}
