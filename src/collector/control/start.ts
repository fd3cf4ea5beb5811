/**
 * Connects control to the rest of the collector: control reads the analysis, and ticks after each evaluation in
 * `watch.ts`.
 */
import type { CallerAddress } from '../../analysis/results.js';
import type { Parts } from '../parts.js';
import { Control } from './control.js';
import type { Traffic } from './traffic.js';

export function startControl(parts: Omit<Parts, 'control' | 'intake' | 'history'>): Control {
  const { settings, log, access, store, analysis, watch, alerting } = parts;
  // A tick asks about the same callee once for every hop, so the answers are kept until the next tick.
  const addresses = new Map<string, CallerAddress[]>();
  const traffic: Traffic = {
    activity: () => watch.activity,
    addressesOf(callee) {
      const known = addresses.get(callee) ?? analysis.addressesOf(callee);
      addresses.set(callee, known);
      return known;
    },
    peakOf: (rootCause) =>
      alerting.firing().find((each) => each.rootCause === rootCause)?.amplification ?? null,
  };
  const control = new Control(
    {
      enabled: access.controlEnabled,
      store: store.collection('orders'),
      commit: () => store.commit(),
      traffic,
      retentionMs: settings.store.retention,
      log,
    },
    store.clock.nowMs(),
  );
  watch.tickControl = (nowMs) => {
    addresses.clear();
    control.tick(nowMs);
  };
  return control;
}
