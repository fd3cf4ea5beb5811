/** Scores a simulated run: as a whole, and for each fault by itself. */
import { includes, mergePeriods } from '../periods.js';
import { type PeriodScore, type Score, Scorer, score, type UserResult } from '../score.js';
import { faultsOf, watchedService } from './faults.js';
import type { Topology } from './topology.js';

export interface FaultScore extends PeriodScore {
  /** Load per user before the first fault. */
  usualLoad: number | null;
  /** In the busiest second from the fault's start to the next fault, or the end. */
  peakPerSecond: number;
  /** Null if users were still failing at the next fault, or the end. Absent if no healthy time follows. */
  recoveryMs?: number | null;
}

/** `phases` and `timeline` give the load of the first watched service. */
export interface RunScore extends Score {
  /** One for each fault. With no fault, one for the whole run. */
  faults: FaultScore[];
  /** Requests in each second, at each watched service. */
  arrivals: { service: string; perSecond: number[] }[];
}

export function scoreRun(
  topology: Topology,
  users: UserResult[],
  arrivalsMsAt: (service: string) => number[],
): RunScore {
  const endMs = topology.duration;
  const watch = watchedService(topology);
  const faults = topology.events.length > 0 ? faultsOf(topology) : [{ fromMs: 0, toMs: endMs, watch }];
  const faultPeriods = mergePeriods(faults);
  const faultStartMs = faultPeriods[0]?.fromMs ?? 0;
  const faultEndMs = faultPeriods.at(-1)?.toMs ?? endMs;
  const whole = score({
    users,
    arrivalsMs: arrivalsMsAt(watch),
    startMs: 0,
    faultStartMs,
    faultEndMs,
    faultPeriods,
    endMs,
  });

  const arrivals = [...new Set(faults.map((fault) => fault.watch))].map((service) => {
    const perSecond = whole.timeline.map(() => 0);
    for (const atMs of arrivalsMsAt(service)) {
      const second = Math.floor(atMs / 1000);
      if (second < perSecond.length) perSecond[second] = (perSecond[second] ?? 0) + 1;
    }
    return { service, perSecond };
  });

  const scoreFault = (fault: (typeof faults)[number]): FaultScore => {
    const scorer = new Scorer({ users, arrivalsMs: arrivalsMsAt(fault.watch) });
    const usual = scorer.over({ fromMs: 0, toMs: faultStartMs });
    const nextMs = faultPeriods.find(({ fromMs }) => fromMs > fault.toMs)?.fromMs ?? endMs;
    const after = { fromMs: fault.toMs, toMs: nextMs };
    const isHealthyAfter = !faultPeriods.some((period) => includes(period, fault.toMs));
    const seconds = arrivals
      .find(({ service }) => service === fault.watch)
      ?.perSecond.slice(
        Math.floor(fault.fromMs / 1000),
        Math.ceil((isHealthyAfter ? nextMs : fault.toMs) / 1000),
      );
    return {
      ...scorer.over(fault),
      usualLoad: usual.load,
      peakPerSecond: Math.max(0, ...(seconds ?? [])),
      ...(isHealthyAfter &&
        scorer.over(after).users > 0 && { recoveryMs: scorer.recoveryIn(after, usual.success) }),
    };
  };
  return { ...whole, faults: faults.map(scoreFault), arrivals };
}
