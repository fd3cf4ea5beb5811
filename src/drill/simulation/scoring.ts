/** Scores a simulated run: as a whole, and for each fault by itself. */
import { mergePeriods } from '../periods.js';
import {
  calmAfter,
  type FaultScore,
  type Score,
  Scorer,
  score,
  scoreFault,
  type UserResult,
} from '../score.js';
import { faultsOf, watchedService } from './faults.js';
import type { Topology } from './topology.js';

export interface SimulatedFaultScore extends FaultScore {
  /** Load per user before the first fault. */
  usualLoad: number | null;
  /** In the busiest second from the fault's start to the next fault, or the end. */
  peakPerSecond: number;
}

/** `phases` and `timeline` give the load of the first watched service. */
export interface RunScore extends Score {
  /** One for each fault. With no fault, one for the whole run. */
  faults: SimulatedFaultScore[];
  /** Requests in each second, at each watched service. */
  arrivals: { service: string; perSecond: number[] }[];
}

export function scoreRun(
  topology: Topology,
  users: UserResult[],
  arrivalsMsAt: (service: string) => number[],
): RunScore {
  const endMs = topology.duration;
  const faults =
    topology.events.length > 0
      ? faultsOf(topology)
      : [{ fromMs: 0, toMs: endMs, watch: watchedService(topology) }];
  const faultPeriods = mergePeriods(faults);
  const faultScores: SimulatedFaultScore[] = [];
  const watched = [...new Set(faults.map(({ watch }) => watch))].map((service) => {
    const run = { users, arrivalsMs: arrivalsMsAt(service), startMs: 0, faultPeriods, endMs };
    const scorer = new Scorer(run);
    const whole = score(run, scorer);
    const { baseline } = whole.phases;
    const perSecond = whole.timeline.map(({ arrivals }) => arrivals);
    for (const [i, fault] of faults.entries()) {
      if (fault.watch !== service) continue;
      const seconds = perSecond.slice(
        Math.floor(fault.fromMs / 1000),
        Math.ceil(calmAfter(fault, run).toMs / 1000),
      );
      const peakPerSecond = Math.max(0, ...seconds);
      faultScores[i] = {
        ...scoreFault(fault, run, scorer, baseline),
        usualLoad: baseline.load,
        peakPerSecond,
      };
    }
    return { whole, arrivals: { service, perSecond } };
  });
  return {
    ...(watched[0]?.whole as Score),
    faults: faultScores,
    arrivals: watched.map(({ arrivals }) => arrivals),
  };
}
