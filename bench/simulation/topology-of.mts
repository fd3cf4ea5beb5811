/** A scenario of the real four-process chain, as a topology with the same figures. */

import { USER_TIMEOUT_MS } from '../../dist/drill/chain/chain.js';
import { ATTEMPT_TIMEOUT_MS, WAITS_MS } from '../../dist/drill/chain/clients.js';
import type { InjectedFault } from '../../dist/drill/faults.js';
import { parseTopology } from '../../dist/drill/simulation/topology.js';
import type { Scenario } from '../lab/scenarios.mts';

function conditionOf(faults: InjectedFault[]) {
  const capacity = faults.find((fault) => fault.kind === 'capacity');
  const failures = faults.find((fault) => fault.kind === 'status')?.share ?? 0;
  return {
    workers: capacity?.workers,
    queue: capacity?.queue,
    latency: `${capacity?.serviceMs}ms`,
    failures,
  };
}

export function topologyOf(scenario: Scenario, attempts = WAITS_MS.length + 1) {
  const { baselineMs, faultMs, recoveryMs } = scenario;
  const calling = (to: string) => ({
    calls: [{ to, attempts, timeout: `${ATTEMPT_TIMEOUT_MS}ms`, backoff: { base: `${WAITS_MS[0]}ms` } }],
  });
  const file = {
    duration: `${baselineMs + faultMs + recoveryMs}ms`,
    users: { to: 'gateway', perSecond: scenario.usersPerSecond, timeout: `${USER_TIMEOUT_MS}ms` },
    services: {
      gateway: calling('orders'),
      orders: calling('inventory'),
      inventory: calling('db'),
      db: conditionOf(scenario.normal),
    },
    events: [{ at: `${baselineMs}ms`, for: `${faultMs}ms`, service: 'db', ...conditionOf(scenario.fault) }],
  };
  return parseTopology(JSON.stringify(file), 'scenario');
}
