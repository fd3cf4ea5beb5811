import { UNTRACED } from '../../src/analysis/names/service.js';
import { AGENT_METRICS as agent } from '../../src/conventions/agent-metrics.js';
import { COLLECTOR_METRICS as collector } from '../../src/conventions/collector-metrics.js';
import { finish, frame, row, serviceLink } from './frame.js';
import { chart, stat, timeline } from './panels.js';
import {
  agentsUp,
  amplification,
  COLLECTORS_UP,
  gauge,
  highest,
  increase,
  perSecond,
  ratio,
  zeroWhileUp,
} from './promql.js';

const EDGE = '{{caller}} → {{callee}}';
const byEdge = { by: ['caller', 'callee'] } as const;
const byDependency = { by: ['service', 'dependency'] } as const;

const attempts = perSecond(collector.edgeAttempts);
const extraAttempts = perSecond(collector.edgeExtraAttempts);
const byRootCause = { by: ['root_cause'] } as const;
const incidents = (where?: string) => highest(collector.incidentActive, { where, ...byRootCause });
const top = (query: string) => `topk(10, ${query})`;
const onQueues = (query: string) =>
  `(${query}) and on (caller, callee) ${gauge('max', collector.edgeKind, { where: 'kind="delivery"', ...byEdge })}`;
const repeats = (where?: string) =>
  `${perSecond(collector.edgeAttempts, { where, ...byEdge })} - ${perSecond(collector.edgeCalls, { where, ...byEdge })}`;

export const fleet = finish(
  frame('fleet', 'Is there a retry storm, where is it, and since when?')
    .withRow(row('Is there a storm?'))
    .withPanel(
      stat({
        title: 'Open incidents',
        description:
          'Root causes with an open incident, in any collector. No data means that no collector is scraped.',
        unit: 'none',
        queries: {
          incidents: zeroWhileUp(
            `count(${gauge('max', collector.incidentActive, byRootCause)} > 0)`,
            COLLECTORS_UP,
          ),
        },
        thresholds: ['green', [1, 'red']],
      }),
    )
    .withPanel(
      stat({
        title: 'Highest amplification',
        description:
          'The load on the worst edge, over its load with no retries anywhere above it. 1× is healthy.',
        unit: 'suffix:×',
        queries: { amplification: `max(${amplification()})` },
        thresholds: ['green', [1.5, 'orange'], [3, 'red']],
      }).decimals(1),
    )
    .withPanel(
      stat({
        title: 'Extra attempts',
        description: 'The share of all attempts that are retries, or were made on behalf of one.',
        unit: 'percentunit',
        queries: { extra: ratio(increase(collector.edgeExtraAttempts), increase(collector.edgeAttempts)) },
        thresholds: ['green', [0.1, 'orange'], [0.33, 'red']],
      }),
    )
    .withPanel(
      stat({
        title: 'Open breakers',
        description:
          'Dependencies for which some instance has an open breaker. Under observe, a breaker denies nothing.',
        unit: 'none',
        queries: {
          breakers: zeroWhileUp(`count(${gauge('max', agent.breakerState, byDependency)} == 2)`, agentsUp()),
        },
        thresholds: ['green', [1, 'orange']],
      }),
    )
    .withRow(row('Since when?'))
    .withPanel(
      timeline({
        title: 'Incidents by root cause',
        description:
          'When each incident was open, and how severe it was. The root cause is the deepest failing callee.',
        unit: 'none',
        queries: {
          '{{root_cause}}': zeroWhileUp(
            `(2 * ${incidents('severity="critical"')} > 0) or ${incidents()}`,
            COLLECTORS_UP,
          ),
        },
        states: { 0: ['calm', 'green'], 1: ['warning', 'orange'], 2: ['critical', 'red'] },
      }),
    )
    .withPanel(
      chart({
        title: 'First and extra attempts',
        description:
          'Load on all edges. If first attempts are flat while extra attempts grow, the load is retries, not users.',
        unit: 'reqps',
        queries: { first: `${attempts} - ${extraAttempts}`, extra: extraAttempts },
        stacked: true,
      }),
    )
    .withPanel(
      timeline({
        title: 'Silences',
        description:
          'Incidents that begin while their root cause is silenced page nobody, and are left out above.',
        unit: 'none',
        queries: { '{{root_cause}}': zeroWhileUp(highest(collector.silenced, byRootCause), COLLECTORS_UP) },
        states: { 0: ['none', 'green'], 1: ['silenced', 'orange'] },
      }).height(5),
    )
    .withPanel(
      chart({
        title: 'Orders in force',
        description: "By action. The collector's page says who gave each, and when it lapses.",
        unit: 'none',
        queries: {
          '{{action}}': zeroWhileUp(highest(collector.ordersActive, { by: ['action'] }), COLLECTORS_UP),
        },
        stacked: true,
      }).height(5),
    )
    .withRow(row('Where?'))
    .withPanel(
      chart({
        title: 'Amplification by edge',
        description:
          'The ten most amplified edges. It multiplies down a chain, so the highest edge ends nearest the root cause.',
        unit: 'suffix:×',
        queries: { [EDGE]: top(amplification()) },
        thresholds: ['green', [1.5, 'orange'], [3, 'red']],
        link: serviceLink('caller'),
      }),
    )
    .withPanel(
      chart({
        title: 'Failing attempts by edge',
        description: 'The ten edges with the largest share of failed or abandoned attempts.',
        unit: 'percentunit',
        queries: {
          [EDGE]: top(
            ratio(increase(collector.edgeFailures, byEdge), increase(collector.edgeAttempts, byEdge)),
          ),
        },
        link: serviceLink('caller'),
      }),
    )
    .withPanel(
      chart({
        title: 'Who retries',
        description:
          'Attempts per call, from traces. Above 1, this caller multiplies the load itself; at 1 it only passes it on.',
        unit: 'none',
        queries: {
          [EDGE]: top(ratio(increase(collector.edgeAttempts, byEdge), increase(collector.edgeCalls, byEdge))),
        },
        link: serviceLink('caller'),
      }),
    )
    .withPanel(
      chart({
        title: 'Retry ratio by dependency',
        description:
          'Retries over calls, for the ten highest. Agents count every call, whatever the trace sampling.',
        unit: 'percentunit',
        queries: {
          '{{service}} → {{dependency}}': top(
            ratio(increase(agent.retries, byDependency), increase(agent.calls, byDependency)),
          ),
        },
        thresholds: ['green', [0.2, 'orange']],
        link: serviceLink('service'),
      }),
    )
    .withRow(row('Queues and outside clients'))
    .withPanel(
      chart({
        title: 'Redeliveries by queue',
        description:
          'Deliveries of a message after its first, for the ten queues with most. Each one repeats the calls of its job.',
        unit: 'ops',
        queries: { [EDGE]: zeroWhileUp(top(onQueues(repeats())), COLLECTORS_UP) },
        link: serviceLink('callee'),
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Failing deliveries by queue',
        description: 'The share of deliveries whose job failed, for the ten highest.',
        unit: 'percentunit',
        queries: {
          [EDGE]: zeroWhileUp(
            top(
              onQueues(
                ratio(increase(collector.edgeFailures, byEdge), increase(collector.edgeAttempts, byEdge)),
              ),
            ),
            COLLECTORS_UP,
          ),
        },
        link: serviceLink('callee'),
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Retries from outside',
        description:
          'Requests that phones, browsers and other untraced clients repeat, by the service that they enter at. No order stops them.',
        unit: 'reqps',
        queries: { '{{callee}}': zeroWhileUp(top(repeats(`caller="${UNTRACED}"`)), COLLECTORS_UP) },
        link: serviceLink('callee'),
        width: 8,
      }),
    )
    .withRow(row('What is holding it down?'))
    .withPanel(
      chart({
        title: 'Tries held by callers',
        description:
          "Tries that waited for a dependency in trouble. Released ones were sent later; denied ones got the dependency's latest failure.",
        unit: 'reqps',
        queries: {
          '{{outcome}} {{service}}': zeroWhileUp(
            top(perSecond(agent.held, { by: ['service', 'outcome'] })),
            agentsUp(),
          ),
        },
        link: serviceLink('service'),
      }),
    )
    .withPanel(
      chart({
        title: 'Configuration faults',
        description:
          "Mistakes in each service's agent file. What they touch runs in observe, or on its last valid settings.",
        unit: 'none',
        queries: {
          '{{service}}': zeroWhileUp(`${highest(agent.configFaults, { by: ['service'] })} > 0`, agentsUp()),
        },
        thresholds: ['green', [1, 'orange']],
        link: serviceLink('service'),
      }),
    )
    .withPanel(
      chart({
        title: 'Tries denied by callers',
        description:
          'Load that agents kept off the network under protect, and load that protect would have prevented under observe.',
        unit: 'reqps',
        queries: {
          'denied {{service}}': zeroWhileUp(
            perSecond(agent.denied, { where: 'enforced="true"', by: ['service'] }),
            agentsUp(),
          ),
          'would deny {{service}}': zeroWhileUp(
            perSecond(agent.denied, { where: 'enforced="false"', by: ['service'] }),
            agentsUp(),
          ),
        },
        link: serviceLink('service'),
      }),
    )
    .withPanel(
      chart({
        title: 'Requests refused by servers',
        description:
          'Inbound requests that servers turned away to defend themselves, or would have under protect.',
        unit: 'reqps',
        queries: {
          'refused {{service}}': zeroWhileUp(
            perSecond(agent.refused, { where: 'enforced="true"', by: ['service'] }),
            agentsUp(),
          ),
          'would refuse {{service}}': zeroWhileUp(
            perSecond(agent.refused, { where: 'enforced="false"', by: ['service'] }),
            agentsUp(),
          ),
        },
        link: serviceLink('service'),
      }),
    ),
);
