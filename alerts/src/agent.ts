/** Rules on what agents export. They count every call, so these hold at any trace sampling, and with no collector. */
import { AGENT_METRICS as M } from '../../src/conventions/agent-metrics.js';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import { BREAKER_STATES, type DenialReason, type RefusalReason } from '../../src/conventions/reasons.js';
import { rootCauses, storming } from './collector.js';
import { alert, copyLabel, lastMinute, record } from './rule.js';

const PAIR = 'service, dependency';
const EDGE = '{{ $labels.service }} → {{ $labels.dependency }}';
const calls = lastMinute('dependency', M.calls, PAIR);
const retries = lastMinute('dependency', M.retries, PAIR);
const denied = lastMinute('dependency', M.denied, `${PAIR}, reason`);
const heldAndDenied = lastMinute('dependency', M.held, `${PAIR}, outcome`, '{outcome="denied"}');
const refused = lastMinute('service', M.refused, 'service, reason', '{enforced="true"}');

/** The agent's own ratio gauge cannot be averaged: a quiet instance would weigh as much as a busy one. */
const ratio = record(
  'dependency:stormgauge_retry_ratio:ratio1m',
  `${retries.record} / (${calls.record} > 0)`,
);
const tripped = record('instance:stormgauge_breaker_tripped:bool', `${M.breakerState.name} > bool 0`);

const { dependencyMuted, incidentActive, silenced } = COLLECTOR_METRICS;

/** An alert on a service and its dependency, which `incidents.ignore` and silences hold back. */
function dependencyAlert(name: string, spec: Parameters<typeof alert>[1]) {
  // A silence also covers callers whose spans no collector has seen, if they know the dependency by that name.
  const expr = `(${spec.expr})
      unless on (${PAIR}) ${dependencyMuted.name}
      unless on (dependency) ${copyLabel(silenced.name, 'root_cause', 'dependency')}`;
  return alert(name, { ...spec, expr });
}

const usual = ({ record }: { record: string }) => `avg_over_time(${record}[5m])`;
const deniedFor = (reason: DenialReason) => `sum by (${PAIR}) (${denied.record}{reason="${reason}"})`;
const refusedFor = (reason: RefusalReason) => `${refused.record}{reason="${reason}"}`;
/** Drops dependencies that get no calls, since their gauges keep their last values. */
const unlessIdle = `unless on (${PAIR}) max_over_time(${calls.record}[2m]) == 0`;

export const agentRules = [
  calls,
  retries,
  denied,
  heldAndDenied,
  refused,
  ratio,
  tripped,
  dependencyAlert('RetryStormAtAgents', {
    expr: `${ratio.record} >= 0.9
      and ${calls.record} >= 20
      unless on () max_over_time(${incidentActive.name}[5m]) > 0
      unless on () max_over_time(${rootCauses.record}[5m])
      unless on (service) ${copyLabel(`max_over_time(${storming.record}[5m])`, 'caller', 'service')}`,
    for: '30s',
    severity: 'critical',
    summary: `${EDGE} makes {{ $value | printf "%.1f" }} retries for each call.`,
    description:
      'Agents see a storm that no collector does. The last dependency in the chain of these alerts is the likely cause.',
  }),
  dependencyAlert('RetryRatioHigh', {
    expr: `${usual(retries)} / (${usual(calls)} > 0) > 0.2
      and ${usual(retries)} >= 4`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} has a retry ratio of {{ $value | humanizePercentage }}.`,
    description: 'Retries are hiding a fault, and an outage would multiply the load.',
  }),
  dependencyAlert('RetryBudgetExhausted', {
    expr: `${deniedFor('budget-exhausted')} >= 3
      or (count by (${PAIR}) (${M.budgetTokens.name} < 1) ${unlessIdle})`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} has spent its retry budget.`,
    description: 'Retries have stopped working. Under protect they are denied; under observe they go on.',
  }),
  dependencyAlert('CircuitBreakerOpen', {
    expr: `count by (${PAIR}) (
        min_over_time(${M.breakerState.name}[1m]) > 0
        and max_over_time(${M.breakerState.name}[1m]) == ${BREAKER_STATES.indexOf('open')}
        and ${M.breakerState.name}
      )
      ${unlessIdle}`,
    for: '1m',
    severity: 'warning',
    summary: `The breaker of ${EDGE} is open in {{ $value }} instance(s).`,
    description:
      'Next to no attempt succeeds. Under protect, calls get its latest failure without being sent.',
  }),
  dependencyAlert('CircuitBreakerFlapping', {
    expr: `max by (${PAIR}) (changes(${tripped.record}[10m])) >= 6`,
    severity: 'warning',
    summary: `The breaker of ${EDGE} opened or closed {{ $value }} times in 10 minutes.`,
    description: 'The dependency answers probes, and fails again under its full load.',
  }),
  dependencyAlert('DeadlinesExhausted', {
    expr: `(${deniedFor('deadline')} >= 5) / (${calls.record} > 0) > 0.05`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} runs out of time for {{ $value | humanizePercentage }} of its calls.`,
    description: 'The deadline has passed, or is too near, when an attempt is due.',
  }),
  dependencyAlert('HeldCallsDenied', {
    expr: `sum by (${PAIR}) (${heldAndDenied.record}) >= 10`,
    for: '2m',
    severity: 'warning',
    summary: `${EDGE} fails {{ $value | printf "%.0f" }} held calls a minute.`,
    description: 'The dependency still fails when their wait ends, so users see errors.',
  }),
  alert('LoadShedding', {
    expr: `sum by (service) (${refusedFor('overloaded')}) >= 10
      unless on (service) ${copyLabel(silenced.name, 'root_cause', 'service')}`,
    for: '2m',
    severity: 'warning',
    summary: '{{ $labels.service }} sheds {{ $value | printf "%.0f" }} requests a minute.',
    description: 'It is over its capacity, and is defending itself.',
  }),
  alert('StormgaugeConfigFaults', {
    expr: `count by (service) (${M.configFaults.name} > 0)`,
    for: '2m',
    severity: 'warning',
    summary: "The agent's file has mistakes in {{ $value }} instance(s) of {{ $labels.service }}.",
    description: 'What the mistakes touch runs in observe, or on its last valid settings.',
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
