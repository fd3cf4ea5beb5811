// Prometheus's own engine evaluates the panels over two unequal instances, where an average of ratios would be wrong.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { AGENT_METRICS } from '../../src/conventions/agent-metrics.js';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import { dashboardQueries } from '../support/dashboard-queries.js';
import { findProgram } from '../support/programs.js';

const promtool = findProgram('promtool');
const queries = dashboardQueries({ service: 'orders', rateInterval: '2m' });

const counter = (series, perSecond) => ({ series: `stormgauge_${series}`, values: `0+${perSecond * 60}x5` });
const gauge = (series, value) => ({ series: `stormgauge_${series}`, values: `${value}+0x5` });

/** `expected` maps a query's name to its value by label set. */
function evaluate(series, expected) {
  const checks = Object.entries(expected).map(([name, samples]) => ({
    expr: `round(1000 * (${queries.find((query) => query.name === `stormgauge-${name}`).expr})) / 1000`,
    eval_time: '5m',
    exp_samples: Object.entries(samples).map(([labels, value]) => ({ labels, value })),
  }));
  return run(series, checks);
}

function run(series, checks) {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-dashboards-'));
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
        gauge(`credit${db(instance)}`, tokens),
        gauge(`outbound_limit${db(instance)}`, limit),
        gauge(`queued_calls${db(instance)}`, calls),
        gauge(`concurrency_limit{${own(instance)}}`, limit),
        gauge(`agent_info{${own(instance)},mode="protect"}`, 1),
        gauge(`agent_info{${own(instance)},mode="observe",dependency="db"}`, 1),
      ]),
      counter('calls_total{service="other",dependency="db"}', 100),
    ];
    expect(
      evaluate(series, {
        'service/Retry ratio by dependency/A': { '{dependency="db"}': 0.3 },
        'service/Attempts per call/A': { '{dependency="db"}': 1.3 },
        'service/Breaker state/A': { '{dependency="db"}': 2 },
        'service/Retry budget/A': { '{dependency="db"}': 0 },
        'service/Credit/A': { '{dependency="db"}': 0 },
        'service/Outbound limit/A': { '{dependency="db"}': 4 },
        'service/Queued calls/A': { '{dependency="db"}': 10 },
        'service/Refused/A': { '{reason="overloaded"}': 4 },
        'service/Would have been refused/A': { '{}': 0 },
        'service/Concurrency limit/A': { '{}': 24 },
        'service/Concurrency limit/B': { '{}': 4 },
        'service/Instances by mode/A': { '{mode="protect"}': 2 },
        'service/Mode by dependency/A': { '{dependency="db",mode="observe"}': 2 },
        'fleet/Open breakers/A': { '{}': 1 },
      }),
    ).toBe('as expected');
  });

  it("tell a queue's redeliveries and outside clients' retries from a service's own", () => {
    const edge = (caller, calls, attempts) => [
      counter(`edge_calls_total{caller="${caller}",callee="app"}`, calls),
      counter(`edge_attempts_total{caller="${caller}",callee="app"}`, attempts),
      counter(`edge_failures_total{caller="${caller}",callee="app"}`, attempts - calls),
    ];
    const series = [
      ...edge('jobs', 2, 8),
      ...edge('(untraced)', 10, 30),
      ...edge('web', 1, 4),
      gauge('edge_kind{caller="jobs",callee="app",kind="delivery"}', 1),
      gauge('unseen_clients{service="orders",address="db:5432",client="pg"}', 1),
    ];
    expect(
      evaluate(series, {
        'fleet/Redeliveries by queue/A': { '{caller="jobs",callee="app"}': 6 },
        'fleet/Failing deliveries by queue/A': { '{caller="jobs",callee="app"}': 0.75 },
        'fleet/Retries from outside/A': { '{caller="(untraced)",callee="app"}': 20 },
        'service/Unseen clients/A': { '{address="db:5432",client="pg"}': 1 },
      }),
    ).toBe('as expected');
  });

  it('show the burst that a series is born with, in every panel that reads a counter', () => {
    const counters = [...Object.values(AGENT_METRICS), ...Object.values(COLLECTOR_METRICS)].filter(
      ({ type }) => type !== 'gauge',
    );
    const LABELS = { service: ['orders'], caller: ['(untraced)'], enforced: ['true', 'false'] };
    const series = counters.flatMap(({ name, type, labels }) => {
      const sets = labels.reduce(
        (sets, label) =>
          sets.flatMap((set) => (LABELS[label] ?? ['x']).map((value) => `${set},${label}="${value}"`)),
        ['job="j",instance="a"'],
      );
      const parts =
        type === 'counter' ? ['{'] : ['_sum{', '_count{', '_bucket{le="1",', '_bucket{le="+Inf",'];
      // Amplification has no value where every attempt is extra.
      const values = /extra|edge_calls/.test(name) ? '_x4 60x1' : '_x4 120x1';
      return sets.flatMap((set) => parts.map((part) => ({ series: `${name}${part}${set}}`, values })));
    });
    const queue = gauge('edge_kind{caller="(untraced)",callee="x",kind="delivery"}', 1);
    const readers = queries.filter(
      ({ name, expr }) =>
        !name.includes('/variable') && counters.some((metric) => expr.includes(metric.name)),
    );
    expect(readers.length).toBeGreaterThan(25);
    const checks = readers.map(({ expr }) => ({
      expr: `min(${expr}) > bool 0`,
      eval_time: '5m',
      exp_samples: [{ labels: '{}', value: 1 }],
    }));
    expect(run([{ series: 'up{job="j",instance="a"}', values: '1x5' }, queue, ...series], checks)).toBe(
      'as expected',
    );
  });

  it('give a first burst its true rate, and take no old total of a new target for one', () => {
    const retries = (instance) => `stormgauge_retries_total{job="j",instance="${instance}",service="orders"}`;
    const series = [
      { series: 'up{job="j",instance="a"}', values: '1x5' },
      { series: retries('a'), values: '_x4 240x1' },
      { series: 'up{job="j",instance="b"}', values: '_x4 1x1' },
      { series: retries('b'), values: '_x4 9000x1' },
    ];
    expect(evaluate(series, { 'service/Calls and retries/B': { '{}': 2 } })).toBe('as expected');
  });

  it("show an incident that began and ended between two of a chart's points", () => {
    const incident = 'stormgauge_incident_active{root_cause="db",severity="critical"}';
    expect(
      evaluate([{ series: incident, values: '_x4 1 stale' }], {
        'fleet/Incidents by root cause/A': { '{root_cause="db"}': 2 },
        'fleet/annotation Incidents': { '{root_cause="db"}': 1 },
      }),
    ).toBe('as expected');
  });

  it('all parse, and show no data rather than a healthy zero when nothing is scraped', () => {
    const silent = Object.fromEntries(queries.map(({ name }) => [name.replace('stormgauge-', ''), {}]));
    expect(evaluate([], { ...silent, 'collector/Collectors/A': { '{}': 0 } })).toBe('as expected');
  });
});
