/** Turns a drill file's faults into what the injector should do, and when. */

import { counted, formatDuration, formatShare } from '../../conventions/format.js';
import type { InjectedFault } from '../faults.js';
import { mergePeriods, type Period } from '../periods.js';
import type { Drill, ScheduledFault } from './drill-file.js';

/** When faults applied in a run from `startMs` to `endMs`, which may have been cut short. */
export function faultPeriodsOf(drill: Drill, startMs: number, endMs: number): Period[] {
  return mergePeriods(drill.faults.map((fault) => periodOf(fault, drill, startMs, endMs)));
}

export function periodOf(fault: ScheduledFault, { baseline }: Drill, startMs = 0, endMs = Infinity): Period {
  const fromMs = startMs + baseline + fault.after;
  return { fromMs: Math.min(endMs, fromMs), toMs: Math.min(endMs, fromMs + fault.for) };
}

/**
 * Each time that a fault starts or ends, with the faults that apply from then on. Offsets count from the
 * baseline's end.
 */
export function faultSteps(faults: ScheduledFault[]): { offsetMs: number; faults: InjectedFault[] }[] {
  const offsetsMs = new Set(faults.flatMap((fault) => [fault.after, fault.after + fault.for]));
  return [...offsetsMs]
    .sort((a, b) => a - b)
    .map((offsetMs) => ({
      offsetMs,
      faults: faults
        .filter((fault) => fault.after <= offsetMs && offsetMs < fault.after + fault.for)
        .map(toFault),
    }));
}

function toFault(fault: ScheduledFault): InjectedFault {
  if (fault.kind === 'latency') return { ...fault, delayMs: fault.delay };
  if (fault.kind === 'status') return { ...fault, retryAfterMs: fault.retryAfter };
  if (fault.kind === 'capacity') return { ...fault, serviceMs: fault.serviceTime };
  return fault;
}

export function describeFault(fault: ScheduledFault): string {
  const whom = `${fault.share === 1 ? 'all' : `${formatShare(fault.share)} of`} requests${fault.path ? ` to ${fault.path}` : ''}`;
  const when = `for ${formatDuration(fault.for)}${fault.after ? `, after ${formatDuration(fault.after)}` : ''}`;
  return `${whom} ${effect(fault)} ${when}`;
}

function effect(fault: ScheduledFault): string {
  switch (fault.kind) {
    case 'latency':
      return `are delayed by ${formatDuration(fault.delay)}`;
    case 'status':
      return `get ${fault.status}${fault.retryAfter === undefined ? '' : ` with Retry-After: ${fault.retryAfter / 1000}`}`;
    case 'reset':
      return 'have their connection reset';
    case 'hang':
      return 'get no answer';
    case 'capacity':
      return `share ${counted(fault.workers, 'worker')} (${formatDuration(fault.serviceTime)} a request, queue of ${fault.queue})`;
  }
}
