/** Rules on what collectors export. Every figure is summed first, so that shards read as one. */
import { COLLECTOR_METRICS as M } from '../../src/conventions/collector-metrics.js';
import { gained } from './gained.js';
import { alert, copyLabel, lastMinute, record } from './rule.js';

const EDGE = 'caller, callee';
const attempts = lastMinute('edge', M.edgeAttempts, EDGE);
const extra = lastMinute('edge', M.edgeExtraAttempts, EDGE);
const failures = lastMinute('edge', M.edgeFailures, EDGE);
const denied = lastMinute('edge', M.edgeDenied, EDGE);
const requests = lastMinute('result', M.requests, 'result');

const extraShare = record(
  'edge:stormgauge_extra_attempt_share:ratio1m',
  `${extra.record} / (${attempts.record} > 0)`,
);

export const storming = record(
  'edge:stormgauge_storming:ratio1m',
  `${extraShare.record} >= 0.45
      and ${failures.record} / ${attempts.record} >= 0.6
      and ${extra.record} >= 30
      and ${attempts.record} - ${extra.record} >= 5
      unless ${denied.record} >= 0.1 * ${extra.record}`,
);

const watched = record(
  'edge:stormgauge_storming_not_ignored:ratio1m',
  `${storming.record} unless on (${EDGE}) ${M.edgeIgnored.name}`,
);

/** The deepest callee of each storm, unless it is silenced. */
export const rootCauses = record(
  'root_cause:stormgauge_storming:ratio1m',
  `max by (root_cause) (${copyLabel(
    `${watched.record} unless on (callee) ${copyLabel(watched.record, 'caller', 'callee')}`,
    'callee',
    'root_cause',
  )})
      unless on (root_cause) ${M.silenced.name}`,
);

// The span counters exist from a collector's start, so they have no first burst to miss.
const rate = ({ name }: { name: string }) => `sum(rate(${name}[5m]))`;

export const collectorRules = [
  attempts,
  extra,
  failures,
  denied,
  requests,
  extraShare,
  storming,
  watched,
  rootCauses,
  alert('RetryStorm', {
    expr: `max by (root_cause, severity) (${M.incidentActive.name}) > 0
      unless on (root_cause, severity) label_replace(${M.incidentActive.name}{severity="critical"} > 0, "severity", "warning", "", "")`,
    summary: '{{ $labels.root_cause }} is failing, and retries multiply its load.',
    description: "The collector's page shows the chain, the effect on users, and whose retries to cut first.",
  }),
  alert('RetryStormOnEdges', {
    expr: `${rootCauses.record}
      unless on (root_cause) max_over_time(${M.incidentActive.name}[5m]) > 0
      unless on () max_over_time(${M.incidentActive.name}{severity="critical"}[5m]) > 0`,
    for: '15s',
    severity: 'critical',
    summary:
      '{{ $labels.root_cause }} is failing, and {{ $value | humanizePercentage }} of its load is from retries.',
    description:
      'The counters of all collectors together show a storm, though none opened an incident by itself.',
  }),
  alert('StormgaugeSpansMissing', {
    expr: `${rate(M.spansMissing)} / (${rate(M.spansReceived)} > 0) > 0.05
      and sum(increase(${M.spansMissing.name}[5m])) >= 50`,
    for: '5m',
    severity: 'warning',
    summary:
      'Spans are lost on the way to the collector ({{ $value | humanizePercentage }} of those received).',
    description: 'Lost spans hide retries, so amplification reads low.',
  }),
  alert('StormgaugeSpansRefused', {
    expr: `max_over_time(${requests.record}{result!="accepted"}[1m]) > 0`,
    for: '3m',
    severity: 'warning',
    summary: 'Collectors turn exports away as {{ $labels.result }}.',
    description: 'Counts are partial while this lasts.',
  }),
  alert('StormgaugeCollectorDown', {
    expr: `max by (job, instance) (up == 0 and on (job, instance) last_over_time(${M.spansReceived.name}[6h]))
      or (absent(${M.spansReceived.name}) and on () last_over_time(${M.spansReceived.name}[6h]) unless on () (
        up == 0 and on (job, instance) last_over_time(${M.spansReceived.name}[6h])
      ))`,
    for: '2m',
    severity: 'warning',
    summary: 'A stormgauge collector cannot be scraped.',
    description: 'Storms in the traces that it should receive go unnoticed.',
  }),
  alert('StormgaugeCollectorSilent', {
    expr: `${rate(M.spansReceived)} == 0 and sum(increase(${M.spansReceived.name}[6h])) > 0`,
    for: '2m',
    severity: 'warning',
    summary: 'The stormgauge collectors have stopped receiving spans.',
    description: 'They are up, and no span has come for five minutes.',
  }),
  alert('StormgaugeAlertsUndelivered', {
    expr: `sum by (receiver) (${M.deliveriesPending.name}) > 0`,
    for: '2m',
    severity: 'critical',
    summary: 'Storm alerts are not reaching {{ $labels.receiver }}: {{ $value }} waiting.',
    description: "There may be a storm that nobody has heard of. Open the collector's page.",
  }),
  alert('StormgaugeAlertsRejected', {
    expr: `sum by (receiver) (${gained(`${M.deliveries.name}{result=~"rejected|dropped"}`, '10m')}) > 0`,
    severity: 'critical',
    summary: 'A storm alert for {{ $labels.receiver }} was rejected or given up.',
    description: "There may be a storm that nobody has heard of. Open the collector's page.",
  }),
  alert('StormgaugeStoreFailing', {
    expr: `${M.storeHealthy.name} == 0`,
    for: '1m',
    severity: 'warning',
    summary: 'The database of collector {{ $labels.instance }} is full or damaged.',
    description: 'Detection and alerts go on, but a restart may lose incidents and undelivered alerts.',
  }),
];
