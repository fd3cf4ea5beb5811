/** Rules on what agents export. They count every call, so these hold at any trace sampling, and with no collector. */
import { AGENT_METRICS as M } from '../../src/conventions/agent-metrics.js';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import { BREAKER_STATES, type DenialReason, type RefusalReason } from '../../src/conventions/reasons.js';
import { storming } from './collector.js';
import { alert, lastMinute, record } from './rule.js';

const PAIR = 'service, dependency';
const EDGE = '{{ $labels.service }} → {{ $labels.dependency }}';
const calls = lastMinute('dependency', M.calls, PAIR);
const retries = lastMinute('dependency', M.retries, PAIR);
const denied = lastMinute('dependency', M.denied, `${PAIR}, reason`);
const refused = lastMinute('service', M.refused, 'service, reason', '{enforced="true"}');

/** The agent's own ratio gauge cannot be averaged: a quiet instance would weigh as much as a busy one. */
const ratio = record(
  'dependency:stormgauge_retry_ratio:ratio1m',
  `${retries.record} / (${calls.record} > 0)`,
);
const tripped = record('instance:stormgauge_breaker_tripped:bool', `${M.breakerState.name} > bool 0`);

const usual = ({ record }: { record: string }) => `avg_over_time(${record}[5m])`;
const deniedFor = (reason: DenialReason) => `sum by (${PAIR}) (${denied.record}{reason="${reason}"})`;
const refusedFor = (reason: RefusalReason) => `${refused.record}{reason="${reason}"}`;
/** A gauge keeps its last value when calls stop. */
const unlessIdle = `unless on (${PAIR}) max_over_time(${calls.record}[2m]) == 0`;

export const agentRules = [
  calls,
  retries,
  denied,
  refused,
  ratio,
  tripped,
  alert('RetryStormAtAgents', {
    expr: `${ratio.record} >= 0.9
      and ${calls.record} >= 20
      unless on () max_over_time(${COLLECTOR_METRICS.incidentActive.name}[5m]) > 0
      unless on () max_over_time(${storming.record}[5m])`,
    for: '30s',
    severity: 'critical',
    summary: `${EDGE} makes {{ $value | printf "%.1f" }} retries for each call.`,
    description:
      'Agents see a storm that no collector does. The last dependency in the chain of these alerts is the likely cause.',
  }),
  alert('RetryRatioHigh', {
    expr: `${usual(retries)} / (${usual(calls)} > 0) > 0.2
      and ${usual(retries)} >= 4`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} has a retry ratio of {{ $value | humanizePercentage }}.`,
    description: 'Retries are hiding a fault, and an outage would multiply the load.',
  }),
  alert('RetryBudgetExhausted', {
    expr: `${deniedFor('budget-exhausted')} >= 3
      or (count by (${PAIR}) (${M.budgetTokens.name} < 1) ${unlessIdle})`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} has spent its retry budget.`,
    description: 'Retries have stopped working. Under protect they are denied; under observe they go on.',
  }),
  alert('CircuitBreakerOpen', {
    expr: `count by (${PAIR}) (
        min_over_time(${M.breakerState.name}[1m]) > 0
        and max_over_time(${M.breakerState.name}[1m]) == ${BREAKER_STATES.indexOf('open')}
        and ${M.breakerState.name}
      )
      ${unlessIdle}`,
    for: '1m',
    severity: 'warning',
    summary: `The breaker of ${EDGE} is open in {{ $value }} instance(s).`,
    description: 'Next to no attempt succeeds. Under protect, calls fail at once.',
  }),
  alert('CircuitBreakerFlapping', {
    expr: `max by (${PAIR}) (changes(${tripped.record}[10m])) >= 6`,
    severity: 'warning',
    summary: `The breaker of ${EDGE} opened or closed {{ $value }} times in 10 minutes.`,
    description: 'The dependency answers probes, and fails again under its full load.',
  }),
  alert('DeadlinesExhausted', {
    expr: `(${deniedFor('deadline')} >= 5) / (${calls.record} > 0) > 0.05`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} runs out of time for {{ $value | humanizePercentage }} of its calls.`,
    description: 'The deadline has passed, or is too near, when an attempt is due.',
  }),
  alert('LoadShedding', {
    expr: `sum by (service) (${refusedFor('overloaded')}) >= 10`,
    for: '2m',
    severity: 'warning',
    summary: '{{ $labels.service }} sheds {{ $value | printf "%.0f" }} requests a minute.',
    description: 'It is over its capacity, and is defending itself.',
  }),
  alert('StormgaugeAgentSilent', {
    expr: `group by (service) (last_over_time(${M.info.name}[1h]) or last_over_time(${calls.record}[1h]))
      unless group by (service) (${M.info.name} or ${M.calls.name})`,
    for: '5m',
    severity: 'warning',
    summary: 'No agent of {{ $labels.service }} reports any more.',
    description: 'The service is down, was deployed without the agent, or is no longer scraped.',
  }),
];
