/** Gives control its clock, its part of the store and its OpAMP server. */
import type { Activity } from '../../analysis/activity.js';
import type { Access } from '../access.js';
import { type Log, sparingly } from '../log.js';
import type { Store } from '../store/store.js';
import type { OrderRecord } from './api-types.js';
import { Control } from './control.js';
import { OpampServer } from './opamp-server.js';
import type { Traffic } from './traffic.js';

const POLL_MS = 50;

export interface ControlParts {
  access: Access;
  store: Store;
  traffic: Traffic;
  retentionMs: number;
  pathPrefix: string;
  log: Log;
}

export function startControl({ access, store, traffic, retentionMs, pathPrefix, log }: ControlParts) {
  const { clock } = store;
  // Each tick asks for the same callees once for every hop.
  const addresses = new Map<string, ReturnType<Traffic['addressesOf']>>();
  function addressesOf(callee: string) {
    const known = addresses.get(callee) ?? traffic.addressesOf(callee);
    addresses.set(callee, known);
    return known;
  }
  const control = new Control(
    {
      enabled: access.controlEnabled,
      store: store.collection<OrderRecord>('orders'),
      commit: () => store.commit(),
      traffic: { ...traffic, addressesOf },
      retentionMs,
      log,
    },
    clock.nowMs(),
  );
  const opamp = new OpampServer(control.fleet, access, clock, pathPrefix);
  const faults = sparingly(log);
  let seen: Activity | undefined;
  // Control ticks once for each new snapshot of the traffic. Snapshots come less often when they are costly to take.
  const timer = setInterval(() => {
    if (seen === traffic.activity()) return;
    seen = traffic.activity();
    addresses.clear();
    try {
      control.tick(clock.nowMs());
    } catch (error) {
      faults.error({ error: (error as Error).stack }, 'control failed');
    }
  }, POLL_MS).unref();

  function stopControl(): void {
    clearInterval(timer);
    opamp.close();
  }
  return { control, opamp, stopControl };
}
