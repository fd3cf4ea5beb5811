import type { Metric } from './metric.js';

const labels = ['service', 'dependency'] as const;

export const AGENT_METRICS = {
  calls: {
    name: 'stormgauge_calls_total',
    type: 'counter',
    labels,
    help: 'Logical requests to a dependency.',
  },
  attempts: {
    name: 'stormgauge_attempts_total',
    type: 'counter',
    labels,
    help: 'Tries that reached for the network.',
  },
  retries: {
    name: 'stormgauge_retries_total',
    type: 'counter',
    labels,
    help: 'Attempts after the first of a call, whoever made them.',
  },
  retryRatio: {
    name: 'stormgauge_retry_ratio',
    type: 'gauge',
    labels,
    help: 'Retries over calls in the last minute, in this instance.',
  },
  attemptsPerCall: {
    name: 'stormgauge_attempts_per_call',
    type: 'histogram',
    labels,
    help: 'Attempts that each finished call made.',
    buckets: [1, 2, 3, 4, 5, 10],
  },
  breakerState: {
    name: 'stormgauge_breaker_state',
    type: 'gauge',
    labels,
    help: '0 closed, 1 half-open, 2 open.',
  },
  budgetTokens: {
    name: 'stormgauge_retry_budget_tokens',
    type: 'gauge',
    labels,
    help: 'Tokens left in the retry budget. With the default budget, this is the credit.',
  },
  credit: {
    name: 'stormgauge_credit',
    type: 'gauge',
    labels,
    help: 'Failures that the worst route may still have before only probes are sent.',
  },
  outboundLimit: {
    name: 'stormgauge_outbound_limit',
    type: 'gauge',
    labels,
    help: 'Attempts allowed in flight to a dependency that is timing out. Absent while there is no limit.',
  },
  queuedCalls: {
    name: 'stormgauge_queued_calls',
    type: 'gauge',
    labels,
    help: 'Tries that are waiting in the caller now.',
  },
  deadlineRemaining: {
    name: 'stormgauge_deadline_remaining_seconds',
    type: 'histogram',
    labels,
    help: 'Time left before the deadline when an attempt that has one starts.',
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  },
  denied: {
    name: 'stormgauge_denied_total',
    type: 'counter',
    labels: [...labels, 'reason', 'enforced'],
    help: 'Tries denied (enforced="true"), or that protect would have denied (enforced="false").',
  },
  held: {
    name: 'stormgauge_held_total',
    type: 'counter',
    labels: [...labels, 'outcome'],
    help: 'Tries that waited in the caller: released, denied or abandoned. Under observe, those that would have: observed.',
  },
  heldSeconds: {
    name: 'stormgauge_held_seconds',
    type: 'histogram',
    labels,
    help: 'How long each held try waited.',
    buckets: [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  },
  refused: {
    name: 'stormgauge_refused_total',
    type: 'counter',
    labels: ['service', 'reason', 'enforced'],
    help: 'Inbound requests refused (enforced="true"), or that protect would have refused (enforced="false").',
  },
  concurrencyLimit: {
    name: 'stormgauge_concurrency_limit',
    type: 'gauge',
    labels: ['service'],
    help: 'Inbound requests that load shedding lets run at once.',
  },
  connections: {
    name: 'stormgauge_connections_total',
    type: 'counter',
    labels: ['service', 'address', 'outcome'],
    help: 'Attempts of any client but an HTTP one to open a connection: connected or failed.',
  },
  unseenClients: {
    name: 'stormgauge_unseen_clients',
    type: 'gauge',
    labels: ['service', 'address', 'client'],
    help: '1 for each address reached through a client that the agent cannot read. Its calls are neither seen nor protected.',
  },
  faults: {
    name: 'stormgauge_agent_faults_total',
    type: 'counter',
    labels: ['service', 'hook'],
    help: 'Faults inside the agent. Each one let its call through.',
  },
  configFaults: {
    name: 'stormgauge_config_faults',
    type: 'gauge',
    labels: ['service'],
    help: 'Mistakes in the configuration file. What they touch runs in observe, or on its last valid settings.',
  },
  info: {
    name: 'stormgauge_agent_info',
    type: 'gauge',
    labels: ['service', 'mode', 'dependency'],
    help: 'Always 1. The series with no dependency stands for the agent; the others give the mode of each dependency.',
  },
} as const satisfies Record<string, Metric>;
