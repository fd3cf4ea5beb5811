/** The standard storms, which the benchmarks play against the chain of four services and in the simulator. */
import type { InjectedFault } from '../../dist/drill/faults.js';

export interface Scenario {
  usersPerSecond: number;
  /** Paths that users ask for, which every hop passes on. The default is `/stock` alone. */
  routes?: { path: string; weight: number }[];
  baselineMs: number;
  faultMs: number;
  recoveryMs: number;
  /** How the db behaves before and after the fault. */
  normal: InjectedFault[];
  /** How it behaves during the fault. */
  fault: InjectedFault[];
}

const ROOMY: InjectedFault = { kind: 'capacity', workers: 64, serviceMs: 5, queue: 1000 };

/** The db answers 503 to this share of requests. */
export function failing(share: number, usersPerSecond: number, faultMs: number, recoveryMs = 3000): Scenario {
  const fault: InjectedFault[] = [ROOMY, { kind: 'status', status: 503, share }];
  return { usersPerSecond, baselineMs: 6000, faultMs, recoveryMs, normal: [ROOMY], fault };
}

/** Each worker is 70% busy, until the db slows fivefold for four seconds. */
export function metastable(workers = 1): Scenario {
  const capacity = (serviceMs: number): InjectedFault[] => [
    { kind: 'capacity', workers, serviceMs, queue: 50 * workers },
  ];
  return {
    usersPerSecond: 5 * workers,
    baselineMs: 6000,
    faultMs: 4000,
    recoveryMs: 20_000,
    normal: capacity(140),
    fault: capacity(700),
  };
}

export const SCENARIOS = {
  flaky: failing(0.05, 20, 25_000),
  brownout: failing(0.4, 20, 20_000),
  outage: failing(1, 10, 12_000, 8000),
  metastable: metastable(),
} satisfies Record<string, Scenario>;
