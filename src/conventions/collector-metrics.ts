import type { Metric } from './metric.js';

const labels = ['caller', 'callee'] as const;

/** How a try to deliver an alert ended. `dropped` is no try: the alert was given up. */
export const DELIVERY_RESULTS = ['delivered', 'failed', 'rejected', 'dropped'] as const;
export type DeliveryResult = (typeof DELIVERY_RESULTS)[number];

export const COLLECTOR_METRICS = {
  edgeCalls: {
    name: 'stormgauge_edge_calls_total',
    type: 'counter',
    labels,
    help: 'Logical requests on an edge.',
  },
  edgeAttempts: {
    name: 'stormgauge_edge_attempts_total',
    type: 'counter',
    labels,
    help: 'Attempts on an edge.',
  },
  edgeExtraAttempts: {
    name: 'stormgauge_edge_extra_attempts_total',
    type: 'counter',
    labels,
    help: 'Attempts that are retries, or have a retry among their ancestors.',
  },
  edgeFailures: {
    name: 'stormgauge_edge_failures_total',
    type: 'counter',
    labels,
    help: 'Attempts that failed or were abandoned.',
  },
  edgeDenied: {
    name: 'stormgauge_edge_denied_total',
    type: 'counter',
    labels,
    help: 'Tries that an agent kept off the network: load prevented.',
  },
  edgeIgnored: {
    name: 'stormgauge_edge_ignored',
    type: 'gauge',
    labels,
    help: '1 for an edge that incidents.ignore matches.',
  },
  edgeKind: {
    name: 'stormgauge_edge_kind',
    type: 'gauge',
    labels: [...labels, 'kind'],
    help: "1 for an edge to or from a queue: publish or delivery. A delivery edge's calls are messages, and its attempts deliveries.",
  },
  incidentActive: {
    name: 'stormgauge_incident_active',
    type: 'gauge',
    labels: ['root_cause', 'severity'],
    help: '1 while an incident is open, unless a silence has kept it from receivers.',
  },
  dependencyMuted: {
    name: 'stormgauge_dependency_muted',
    type: 'gauge',
    labels: ['service', 'dependency'],
    help: "1 for each name by which a service's agent knows a dependency that is silenced, or on an ignored edge.",
  },
  silenced: {
    name: 'stormgauge_dependency_silenced',
    type: 'gauge',
    labels: ['root_cause'],
    help: '1 while a dependency is silenced.',
  },
  spansReceived: {
    name: 'stormgauge_collector_spans_received_total',
    type: 'counter',
    labels: [],
    help: 'Spans accepted.',
  },
  spansMissing: {
    name: 'stormgauge_collector_spans_missing_total',
    type: 'counter',
    labels: [],
    help: 'Spans that another span named as its parent, and that never arrived.',
  },
  spansHeld: { name: 'stormgauge_collector_spans_held', type: 'gauge', labels: [], help: 'Spans in memory.' },
  inflightBytes: {
    name: 'stormgauge_collector_inflight_bytes',
    type: 'gauge',
    labels: [],
    help: 'Bytes of export requests that are arriving or waiting for their turn.',
  },
  requests: {
    name: 'stormgauge_collector_requests_total',
    type: 'counter',
    labels: ['transport', 'result'],
    help: 'Export requests, by result: accepted, invalid, too-large, shed, unauthorized or failed.',
  },
  limitHits: {
    name: 'stormgauge_collector_limit_hits_total',
    type: 'counter',
    labels: ['limit'],
    help: 'Times that a limit refused, cut or evicted something.',
  },
  deliveries: {
    name: 'stormgauge_collector_deliveries_total',
    type: 'counter',
    labels: ['receiver', 'result'],
    help: 'Tries to deliver an alert, by result: delivered, failed or rejected. An alert that was given up counts as dropped.',
  },
  deliveriesPending: {
    name: 'stormgauge_collector_deliveries_pending',
    type: 'gauge',
    labels: ['receiver'],
    help: 'Alerts that wait for a receiver.',
  },
  agents: {
    name: 'stormgauge_collector_agents',
    type: 'gauge',
    labels: ['status'],
    help: 'Instances known over OpAMP, by status: connected or silent.',
  },
  ordersActive: {
    name: 'stormgauge_collector_orders_active',
    type: 'gauge',
    labels: ['action'],
    help: 'Orders in force, by action: stop-retries, protect or observe.',
  },
  storeHealthy: {
    name: 'stormgauge_collector_store_healthy',
    type: 'gauge',
    labels: [],
    help: '1 while the database takes writes.',
  },
} as const satisfies Record<string, Metric>;
