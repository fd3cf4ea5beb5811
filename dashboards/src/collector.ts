import { COLLECTOR_METRICS as metrics } from '../../src/conventions/collector-metrics.js';
import { finish, frame, row } from './frame.js';
import { chart, stat } from './panels.js';
import { COLLECTORS_UP, gauge, increase, perSecond, spanLoss, zeroWhileUp } from './promql.js';

const orZero = (query: string) => zeroWhileUp(query, COLLECTORS_UP);

export const collector = finish(
  frame('collector', 'Can the collector see a storm, and can it tell anyone?')
    .withRow(row('Now'))
    .withPanel(
      stat({
        title: 'Collectors',
        description: 'Collectors that Prometheus scrapes. With none, no storm is seen.',
        unit: 'none',
        queries: { collectors: `${COLLECTORS_UP} or vector(0)` },
        thresholds: ['red', [1, 'green']],
      }),
    )
    .withPanel(
      stat({
        title: 'Span loss',
        description:
          'Parents that spans named and that never arrived. Lost spans hide retries, so amplification reads low.',
        unit: 'percentunit',
        queries: { loss: spanLoss() },
        thresholds: ['green', [0.01, 'orange'], [0.05, 'red']],
      }),
    )
    .withPanel(
      stat({
        title: 'Alerts waiting',
        description: 'Alerts that a receiver has not yet taken. They are kept and tried again.',
        unit: 'none',
        queries: { waiting: orZero(gauge('sum', metrics.deliveriesPending)) },
        thresholds: ['green', [1, 'orange']],
      }),
    )
    .withPanel(
      stat({
        title: 'Database',
        description: 'Whether every collector can write its incidents and undelivered alerts to disk.',
        unit: 'none',
        queries: { database: gauge('min', metrics.storeHealthy) },
        thresholds: ['red', [1, 'green']],
        states: { 0: ['failing', 'red'], 1: ['writable', 'green'] },
      }),
    )
    .withRow(row('Receiving'))
    .withPanel(
      chart({
        title: 'Spans',
        description:
          'Spans accepted, and spans known to be missing. If loss grows with load, check the export queue of the services.',
        unit: 'suffix: spans/s',
        queries: { received: perSecond(metrics.spansReceived), missing: perSecond(metrics.spansMissing) },
      }),
    )
    .withPanel(
      chart({
        title: 'Export requests',
        description: 'By transport and result. Any result but accepted means spans that were turned away.',
        unit: 'reqps',
        queries: { '{{transport}} {{result}}': perSecond(metrics.requests, { by: ['transport', 'result'] }) },
        stacked: true,
      }),
    )
    .withPanel(
      chart({
        title: 'Spans in memory',
        description: 'In all collectors, and in the fullest. A flat top means that it has reached its bound.',
        unit: 'short',
        queries: {
          'all collectors': gauge('sum', metrics.spansHeld),
          fullest: gauge('max', metrics.spansHeld),
        },
      }),
    )
    .withPanel(
      chart({
        title: 'Limits reached',
        description:
          'Times that a limit refused, cut or evicted something. While this is above zero, counts may be partial.',
        unit: 'ops',
        queries: { '{{limit}}': orZero(perSecond(metrics.limitHits, { by: ['limit'] })) },
      }),
    )
    .withRow(row('Notifying'))
    .withPanel(
      chart({
        title: 'Failed deliveries',
        description:
          'Tries that a receiver failed or rejected, and alerts that were given up, in each rate window.',
        unit: 'none',
        queries: {
          '{{receiver}} {{result}}': orZero(
            `${increase(metrics.deliveries, { where: 'result!="delivered"', by: ['receiver', 'result'] })} > 0`,
          ),
        },
        thresholds: ['green', [1, 'red']],
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Deliveries',
        width: 8,
        description:
          'Tries to deliver an alert, by receiver and result. For failed or rejected ones, check the address and secret of the receiver. A dropped alert was given up.',
        unit: 'ops',
        queries: {
          '{{receiver}} {{result}}': orZero(perSecond(metrics.deliveries, { by: ['receiver', 'result'] })),
        },
      }),
    )
    .withPanel(
      chart({
        title: 'Alerts waiting by receiver',
        width: 8,
        description:
          'A line that stays above zero is a receiver that is down. It does not hold up the others.',
        unit: 'none',
        queries: { '{{receiver}}': orZero(gauge('sum', metrics.deliveriesPending, { by: ['receiver'] })) },
        thresholds: ['green', [1, 'orange']],
      }),
    )
    .withRow(row('Control'))
    .withPanel(
      chart({
        title: 'Agents',
        description:
          'Instances that have connected for orders. A silent one has stopped answering, and gets no new order.',
        unit: 'none',
        queries: { '{{status}}': orZero(gauge('sum', metrics.agents, { by: ['status'] })) },
        stacked: true,
        width: 24,
      }),
    ),
);
