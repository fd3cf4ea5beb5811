import { BigValueTextMode } from '@grafana/grafana-foundation-sdk/common';
import { AGENT_METRICS as agent } from '../../src/conventions/agent-metrics.js';
import { finish, frame, labelVariable, row } from './frame.js';
import { chart, stat, timeline } from './panels.js';
import {
  AGENT_ITSELF,
  agentsUp,
  gauge,
  highest,
  histogram,
  increase,
  perSecond,
  ratio,
  zeroWhileUp,
} from './promql.js';

const SERVICE = 'service="$service"';
const DEPENDENCIES = `${SERVICE}, dependency=~"$dependency"`;
const all = { where: DEPENDENCIES };
const each = { where: DEPENDENCIES, by: ['dependency'] } as const;

const orZero = (query: string) => zeroWhileUp(query, agentsUp(SERVICE));
const denied = (enforced: boolean) =>
  orZero(
    perSecond(agent.denied, {
      where: `${DEPENDENCIES}, enforced="${enforced}"`,
      by: ['dependency', 'reason'],
    }),
  );
const refused = (enforced: boolean) =>
  orZero(perSecond(agent.refused, { where: `${SERVICE}, enforced="${enforced}"`, by: ['reason'] }));
/** A window with no observation gives NaN, which the comparison drops. */
const quantile = (metric: typeof agent.deadlineRemaining | typeof agent.heldSeconds, share: number) =>
  `histogram_quantile(${share}, ${histogram(metric, 'bucket', each)}) >= 0`;

export const service = finish(
  frame('service', 'One service and its dependencies, as its agents count them.')
    .withVariable(labelVariable('service', 'Service', agent.info.name))
    .withVariable(
      labelVariable('dependency', 'Dependency', `${agent.calls.name}{${SERVICE}}`)
        .multi(true)
        .includeAll(true)
        .allValue('.*')
        .current({ selected: true, text: 'All', value: '$__all' }),
    )
    .withRow(row('Now'))
    .withPanel(
      stat({
        title: 'Retry ratio',
        description: 'Retries over calls, across the chosen dependencies.',
        unit: 'percentunit',
        queries: { ratio: ratio(increase(agent.retries, all), increase(agent.calls, all)) },
        thresholds: ['green', [0.2, 'orange'], [1, 'red']],
      }),
    )
    .withPanel(
      stat({
        title: 'Attempts',
        description: 'The load that this service puts on the chosen dependencies.',
        unit: 'reqps',
        queries: { attempts: perSecond(agent.attempts, all) },
      }),
    )
    .withPanel(
      stat({
        title: 'Instances by mode',
        description:
          'Under observe the agent only counts. Under protect it enforces budgets, breakers and deadlines.',
        unit: 'none',
        queries: {
          '{{mode}}': gauge('sum', agent.info, { where: `${SERVICE}, ${AGENT_ITSELF}`, by: ['mode'] }),
        },
      }).textMode(BigValueTextMode.ValueAndName),
    )
    .withPanel(
      stat({
        title: 'Agent faults',
        description:
          'Faults inside the agent since its instances started. Each let its call through, and the first is in the log.',
        unit: 'none',
        queries: { faults: orZero(gauge('sum', agent.faults, { where: SERVICE })) },
        thresholds: ['green', [1, 'orange']],
        width: 3,
      }),
    )
    .withPanel(
      stat({
        title: 'File faults',
        description:
          "Mistakes in the agent's file, in the instance that has most. `stormgauge doctor` names them.",
        unit: 'none',
        queries: { faults: orZero(gauge('max', agent.configFaults, { where: SERVICE })) },
        thresholds: ['green', [1, 'orange']],
        width: 3,
      }),
    )
    .withRow(row('Retries'))
    .withPanel(
      chart({
        title: 'Calls and retries',
        description: 'Together they are the attempts that reach the network.',
        unit: 'reqps',
        queries: { calls: perSecond(agent.calls, all), retries: perSecond(agent.retries, all) },
        stacked: true,
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Retry ratio by dependency',
        description:
          'Retries over calls, whichever library made them. At 300%, every call makes four attempts.',
        unit: 'percentunit',
        queries: { '{{dependency}}': ratio(increase(agent.retries, each), increase(agent.calls, each)) },
        thresholds: ['green', [0.2, 'orange'], [1, 'red']],
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Attempts per call',
        description:
          'The mean over finished calls. A plateau at a whole number means that every call runs out of attempts.',
        unit: 'none',
        queries: {
          '{{dependency}}': ratio(
            histogram(agent.attemptsPerCall, 'sum', each),
            histogram(agent.attemptsPerCall, 'count', each),
          ),
        },
        thresholds: ['green', [2, 'red']],
        width: 8,
      }),
    )
    .withRow(row('Policies'))
    .withPanel(
      timeline({
        title: 'Breaker state',
        description:
          'The most open breaker among the instances. Under observe it runs in shadow and denies nothing.',
        unit: 'none',
        queries: { '{{dependency}}': highest(agent.breakerState, each) },
        states: { 0: ['closed', 'green'], 1: ['half-open', 'orange'], 2: ['open', 'red'] },
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Retry budget',
        description:
          'Tokens left in the instance that has fewest. Below 1, protect denies retries. The default budget is the credit.',
        unit: 'none',
        queries: { '{{dependency}}': gauge('min', agent.budgetTokens, each) },
        thresholds: ['red', [1, 'green']],
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Deadline remaining',
        description:
          'Time left when an attempt starts. Near zero, callers leave before the answer can arrive. Empty if no call has a deadline.',
        unit: 's',
        queries: {
          '{{dependency}} median': quantile(agent.deadlineRemaining, 0.5),
          '{{dependency}} lowest 5%': quantile(agent.deadlineRemaining, 0.05),
        },
        thresholds: ['red', [0.05, 'green']],
        width: 8,
      }).noValue('No call has a deadline'),
    )
    .withPanel(
      chart({
        title: 'Denied',
        description: 'Tries that protect, or an order, kept off the network, by reason.',
        unit: 'reqps',
        queries: { '{{dependency}} {{reason}}': denied(true) },
        stacked: true,
      }),
    )
    .withPanel(
      chart({
        title: 'Would have been denied',
        description:
          'Attempts made under observe that protect would have denied. Check that this is flat in healthy traffic before you switch.',
        unit: 'reqps',
        queries: { '{{dependency}} {{reason}}': denied(false) },
        stacked: true,
      }),
    )
    .withRow(row('Credit, limit and queue'))
    .withPanel(
      chart({
        title: 'Credit',
        description:
          'Failures that the worst route may still have, in the instance that has least. At 0, protect sends only probes.',
        unit: 'none',
        queries: { '{{dependency}}': gauge('min', agent.credit, each) },
        thresholds: ['red', [1, 'green']],
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Outbound limit',
        description:
          'Attempts allowed in flight, in the instance that allows fewest. There is a limit only while a dependency times out. 0 means none.',
        unit: 'none',
        queries: { '{{dependency}}': orZero(gauge('min', agent.outboundLimit, each)) },
        states: { 0: ['none', 'text'] },
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Queued calls',
        description: 'Reads that are waiting in the caller for a probe, or for room under the limit.',
        unit: 'none',
        queries: { '{{dependency}}': orZero(gauge('sum', agent.queuedCalls, each)) },
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Held',
        description:
          'Tries that waited, by how the wait ended: released, denied, or abandoned by the application. Observed ones would have waited under protect.',
        unit: 'reqps',
        queries: {
          '{{dependency}} {{outcome}}': orZero(
            perSecond(agent.held, { ...all, by: ['dependency', 'outcome'] }),
          ),
        },
        stacked: true,
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Time held',
        description: 'How long held tries waited. It adds to the latency that users see.',
        unit: 's',
        queries: {
          '{{dependency}} median': orZero(quantile(agent.heldSeconds, 0.5)),
          '{{dependency}} p99': orZero(quantile(agent.heldSeconds, 0.99)),
        },
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Mode by dependency',
        description: 'Instances in each mode. The file or an order can set a mode for one dependency.',
        unit: 'none',
        queries: {
          '{{dependency}} {{mode}}': gauge('sum', agent.info, {
            where: `${DEPENDENCIES}, dependency!=""`,
            by: ['dependency', 'mode'],
          }),
        },
        width: 8,
      }),
    )
    .withRow(row('What the agent cannot read'))
    .withPanel(
      chart({
        title: 'Unseen clients',
        description:
          'Instances that reach an address through a client that the agent cannot read. Those calls are neither counted nor protected. `stormgauge doctor` says what to do.',
        unit: 'none',
        queries: {
          '{{address}} {{client}}': orZero(
            gauge('sum', agent.unseenClients, { where: SERVICE, by: ['address', 'client'] }),
          ),
        },
        thresholds: ['green', [1, 'orange']],
      }),
    )
    .withPanel(
      chart({
        title: 'Connection attempts',
        description:
          "Of every client but the HTTP ones, by address. A steady rate of failures is a client's reconnect loop.",
        unit: 'ops',
        queries: {
          '{{address}} {{outcome}}': orZero(
            perSecond(agent.connections, { where: SERVICE, by: ['address', 'outcome'] }),
          ),
        },
      }),
    )
    .withRow(row('Defending itself'))
    .withPanel(
      chart({
        title: 'Refused',
        description: 'Inbound requests that this service turned away, by reason.',
        unit: 'reqps',
        queries: { '{{reason}}': refused(true) },
        stacked: true,
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Would have been refused',
        description: 'Inbound requests served under observe that protect would have refused.',
        unit: 'reqps',
        queries: { '{{reason}}': refused(false) },
        stacked: true,
        width: 8,
      }),
    )
    .withPanel(
      chart({
        title: 'Concurrency limit',
        description:
          'Inbound requests that load shedding lets run at once. An adaptive limit falls under overload. 0 means that shedding is off.',
        unit: 'none',
        queries: {
          'all instances': orZero(gauge('sum', agent.concurrencyLimit, { where: SERVICE })),
          'lowest instance': orZero(gauge('min', agent.concurrencyLimit, { where: SERVICE })),
        },
        states: { 0: ['off', 'text'] },
        width: 8,
      }),
    ),
);
