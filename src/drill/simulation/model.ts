/** What the parts of a simulated system say to each other. */
import type { Random } from '../../policy/clock.js';
import type { Guard } from '../../policy/guard.js';
import type { Outcome } from '../../policy/outcome.js';
import type { VirtualClock } from './virtual-clock.js';

/** The network's delay in one direction, between any two services. */
export const NETWORK_MS = 0.5;

export interface SimulatedRequest {
  /**
   * This and `insideRetry` stand for the headers that a caller's agent sends. With no agent they are Infinity and
   * false.
   */
  readonly timeoutMs: number;
  readonly insideRetry: boolean;
  /** When its caller stops waiting, unless it has been answered. */
  readonly leavesAtMs: number;
  answer(outcome: Outcome): void;
}

export interface World {
  readonly clock: VirtualClock;
  readonly random: Random;
  /** Carries a request over the network to a service. */
  send(service: string, request: SimulatedRequest): void;
}

/** One process of a service, as its outbound calls see it. */
export interface Process {
  /** Undefined where no agent enforces a policy on that dependency. */
  guardFor(dependency: string): Guard | undefined;
  /** Until then the process is warming up, and its calls fail as unreachable. */
  readonly readyAtMs: number;
}
