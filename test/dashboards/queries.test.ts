// Prometheus's own engine evaluates the panels over two unequal instances, where an average of ratios would be wrong.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { dashboardQueries } from '../support/dashboard-queries.js';
import { findProgram } from '../support/programs.js';

const promtool = findProgram('promtool');
const queries = dashboardQueries({ service: 'orders', rateInterval: '2m' });

const counter = (series, perSecond) => ({ series: `stormgauge_${series}`, values: `0+${perSecond * 60}x5` });
const gauge = (series, value) => ({ series: `stormgauge_${series}`, values: `${value}+0x5` });

/** `expected` maps a query's name to its value by label set. */
function evaluate(series, expected) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-dashboards-'));
  const checks = Object.entries(expected).map(([name, samples]) => ({
    expr: `round(1000 * (${queries.find((query) => query.name === `stormgauge-${name}`).expr})) / 1000`,
    eval_time: '5m',
    exp_samples: Object.entries(samples).map(([labels, value]) => ({ labels, value })),
  }));
  const file = join(folder, 'test.json');
  writeFileSync(
    file,
    JSON.stringify({ tests: [{ interval: '1m', input_series: series, promql_expr_test: checks }] }),
  );
  const { status, stdout, stderr } = spawnSync(promtool, ['test', 'rules', file], { encoding: 'utf8' });
  rmSync(folder, { recursive: true });
  return status === 0 ? 'as expected' : stdout + stderr;
}

describe.skipIf(!promtool)('dashboard queries', () => {
  it('sum collectors before they divide, and count an incident that two hold once', () => {
    const edge = (instance) => `{caller="orders",callee="db",instance="${instance}"}`;
    const series = [
      counter(`edge_attempts_total${edge('a')}`, 64),
      counter(`edge_extra_attempts_total${edge('a')}`, 63),
      counter(`edge_attempts_total${edge('b')}`, 6),
      counter(`edge_extra_attempts_total${edge('b')}`, 0),
      gauge('incident_active{root_cause="db",severity="warning",instance="a"}', 1),
      gauge('incident_active{root_cause="db",severity="critical",instance="b"}', 1),
      gauge('collector_spans_held{instance="a"}', 5),
    ];
    expect(
      evaluate(series, {
        'fleet/Highest amplification/A': { '{}': 10 },
        'fleet/Extra attempts/A': { '{}': 0.9 },
        'fleet/First and extra attempts/A': { '{}': 7 },
        'fleet/Open incidents/A': { '{}': 1 },
        'fleet/Incidents by root cause/A': { '{root_cause="db"}': 2 },
      }),
    ).toBe('as expected');
  });

  it('weigh agents by their load, and show the worst breaker, budget and limit', () => {
    const own = (instance) => `service="orders",instance="${instance}"`;
    const db = (instance) => `{${own(instance)},dependency="db"}`;
    const series = [
      ...[
        ['a', 1, 3, 2, 0, 4],
        ['b', 9, 0, 0, 50, 20],
      ].flatMap(([instance, calls, retries, breaker, tokens, limit]) => [
        counter(`calls_total${db(instance)}`, calls),
        counter(`retries_total${db(instance)}`, retries),
        counter(`attempts_per_call_count${db(instance)}`, calls),
        counter(`attempts_per_call_sum${db(instance)}`, calls + retries),
        counter(`refused_total{${own(instance)},reason="overloaded",enforced="true"}`, 2),
        gauge(`breaker_state${db(instance)}`, breaker),
        gauge(`retry_budget_tokens${db(instance)}`, tokens),
        gauge(`concurrency_limit{${own(instance)}}`, limit),
        gauge(`agent_info{${own(instance)},mode="protect"}`, 1),
      ]),
      counter('calls_total{service="other",dependency="db"}', 100),
    ];
    expect(
      evaluate(series, {
        'service/Retry ratio by dependency/A': { '{dependency="db"}': 0.3 },
        'service/Attempts per call/A': { '{dependency="db"}': 1.3 },
        'service/Breaker state/A': { '{dependency="db"}': 2 },
        'service/Retry budget/A': { '{dependency="db"}': 0 },
        'service/Refused/A': { '{reason="overloaded"}': 4 },
        'service/Would have been refused/A': { '{}': 0 },
        'service/Concurrency limit/A': { '{}': 24 },
        'service/Concurrency limit/B': { '{}': 4 },
        'fleet/Open breakers/A': { '{}': 1 },
      }),
    ).toBe('as expected');
  });

  it('all parse, and show no data rather than a healthy zero when nothing is scraped', () => {
    const silent = Object.fromEntries(queries.map(({ name }) => [name.replace('stormgauge-', ''), {}]));
    expect(evaluate([], { ...silent, 'collector/Collectors/A': { '{}': 0 } })).toBe('as expected');
  });
});
