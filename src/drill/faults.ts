/** Decides whether a request is delayed, failed or served. The HTTP or TCP side then carries that out. */
import { type Capacity, WorkerPool } from './worker-pool.js';

export type InjectedFault = {
  /** The share of requests that it hits, from 0 to 1. The default is 1. */
  share?: number;
  /** Only requests whose path starts with this. */
  path?: string;
} & (
  | { kind: 'latency'; delayMs: number }
  | { kind: 'status'; status: number; retryAfterMs?: number }
  | { kind: 'reset' }
  | { kind: 'hang' }
  | ({ kind: 'capacity' } & Capacity)
);

/** One request, as its transport offers it to the injector. */
export interface FaultableRequest {
  path: string;
  /** Serves it normally. Under limited capacity it holds a worker until this settles. */
  pass(): Promise<void> | void;
  refuse(status: number, retryAfterMs?: number): void;
  reset(): void;
  /** Leaves it unanswered. The transport calls `forget` if the caller hangs up. */
  hang(forget: () => void): void;
}

export class FaultInjector {
  #faults: InjectedFault[] = [];
  readonly #random: () => number;
  readonly #pool = new WorkerPool();
  readonly #hung = new Set<FaultableRequest>();
  readonly #delayed = new Map<NodeJS.Timeout, () => void>();

  constructor(random: () => number) {
    this.#random = random;
  }

  /**
   * Replaces the faults. The queue of a `capacity` fault carries over to the next one, so an overload can outlive
   * its trigger. When the last `hang` ends its requests are reset, and when the last `latency` ends its requests go on.
   */
  set(faults: InjectedFault[]): void {
    this.#faults = faults;
    this.#pool.resize(faults.find((fault) => fault.kind === 'capacity'));
    if (!faults.some((fault) => fault.kind === 'hang')) {
      for (const request of this.#hung) request.reset();
      this.#hung.clear();
    }
    if (!faults.some((fault) => fault.kind === 'latency')) for (const go of this.#delayed.values()) go();
  }

  /**
   * Delays add up and come first. Then at most one failure applies, and a request that has not failed queues
   * for a worker.
   */
  handle(request: FaultableRequest): void {
    const faults = this.#faults.filter(({ path = '' }) => request.path.startsWith(path));
    let delayMs = 0;
    let limited = false;
    let failure: InjectedFault | undefined;
    // Failures share one draw, so 30% errors and 20% resets fail 50% of requests.
    let draw = this.#random();
    for (const fault of faults) {
      const { share = 1 } = fault;
      if (fault.kind === 'latency') delayMs += this.#random() < share ? fault.delayMs : 0;
      else if (fault.kind === 'capacity') limited ||= this.#random() < share;
      else {
        draw -= share;
        if (draw < 0) failure ??= fault;
      }
    }
    if (delayMs === 0) {
      this.#apply(request, failure, limited);
      return;
    }
    const go = () => {
      clearTimeout(timer);
      this.#delayed.delete(timer);
      this.#apply(request, failure, limited);
    };
    const timer = setTimeout(go, delayMs);
    this.#delayed.set(timer, go);
  }

  #apply(request: FaultableRequest, failure: InjectedFault | undefined, limited: boolean): void {
    if (failure?.kind === 'status') request.refuse(failure.status, failure.retryAfterMs);
    else if (failure?.kind === 'hang' && this.#faults.some((fault) => fault.kind === 'hang')) {
      this.#hung.add(request);
      request.hang(() => this.#hung.delete(request));
    } else if (failure) request.reset();
    else if (!limited) void request.pass();
    else if (!this.#pool.submit(() => request.pass())) request.refuse(503);
  }
}
