/** The two kinds of Prometheus rule, and the expressions that they share. */
import type { Metric } from '../../src/conventions/metric.js';
import { gained } from './gained.js';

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

/** What a counter gained in the last minute, summed over instances. */
export function lastMinute(level: string, { name }: Metric, by: string, matchers = '') {
  return record(
    `${level}:${name.replace(/_total$/, '')}:increase1m`,
    `sum by (${by}) (${gained(name + matchers, '1m')})`,
  );
}

/** A PromQL `label_replace` that copies one label to another. */
export function copyLabel(expr: string, from: string, to: string): string {
  return `label_replace(${expr}, "${to}", "$1", "${from}", "(.*)")`;
}

/** Removes the source's own indentation from an expression's later lines. */
function tidy(expr: string): string {
  return expr.replace(/\n {6}/g, '\n');
}
