/** A simulated service: instances that each have workers behind a queue, and finish work whose caller has left. */
import { Caller, OpenCallers } from '../../policy/caller.js';
import { type Failure, type Outcome, SUCCESS } from '../../policy/outcome.js';
import type { Process, SimulatedRequest, World } from './model.js';
import { SimulatedCall } from './outbound-call.js';
import type { CallSpec, Condition, EventSpec, ServiceSpec } from './topology.js';
import type { Timer } from './virtual-clock.js';

const UNAVAILABLE: Failure = { kind: 'unavailable' };
const FINAL: Failure = { kind: 'unavailable', final: true };

const DEFAULTS: Condition = {
  instances: 1,
  workers: Number.POSITIVE_INFINITY,
  queue: 1000,
  latency: 1,
  failures: 0,
  cacheHits: 0,
};

interface Job {
  readonly request: SimulatedRequest;
  readonly caller: Caller;
  /** Fires when the caller leaves. */
  readonly leaving: Timer;
}

interface Instance extends Process {
  busy: number;
  /**
   * Its queue, as two stacks: jobs join `newer` and leave from the end of `older`. One array with `shift` would copy
   * all of a long queue for each job.
   */
  newer: Job[];
  older: Job[];
  readonly openCallers: OpenCallers;
}

export class SimulatedService {
  readonly arrivalsMs: number[] = [];
  private condition = DEFAULTS;
  private readonly events = new Set<EventSpec>();
  private readonly instances: Instance[] = [];
  private turn = 0;

  /** `newAgent` gives a fresh process its guards. */
  constructor(
    private readonly world: World,
    private readonly spec: ServiceSpec,
    private readonly newAgent: () => Process['guardFor'],
  ) {
    this.update();
  }

  begin(event: EventSpec): void {
    const { clock } = this.world;
    this.events.add(event);
    this.update();
    clock.after(event.for ?? Number.POSITIVE_INFINITY, () => {
      this.events.delete(event);
      this.update();
    });
    const { rollout } = event;
    if (!rollout) return;
    for (const index of this.instances.keys())
      clock.after(index * rollout.every, () => {
        if (index < this.instances.length) this.instances[index] = this.newInstance(rollout.warmup);
      });
  }

  receive(request: SimulatedRequest): void {
    const { clock, random } = this.world;
    const { failures, workers, queue } = this.condition;
    const instance = this.instances[this.turn++ % this.instances.length] as Instance;
    this.arrivalsMs.push(clock.nowMs);
    const isFull = instance.busy >= workers && instance.newer.length + instance.older.length >= queue;
    if (random() < failures || isFull) request.answer(UNAVAILABLE);
    else {
      instance.newer.push(this.open(instance, request));
      this.startWaiting(instance);
    }
  }

  private open(instance: Instance, request: SimulatedRequest): Job {
    const { clock } = this.world;
    const caller = new Caller(instance.openCallers, clock.nowMs, request);
    const leaving = clock.after(request.leavesAtMs - clock.nowMs, () => {
      caller.leftAtMs = clock.nowMs;
      caller.close();
    });
    return { request, caller, leaving };
  }

  private startWaiting(instance: Instance): void {
    while (instance.busy < this.condition.workers) {
      if (instance.older.length === 0)
        [instance.older, instance.newer] = [instance.newer.reverse(), instance.older];
      const job = instance.older.pop();
      if (!job) return;
      instance.busy++;
      this.world.clock.after(this.condition.latency, () => this.makeCalls(instance, job));
    }
  }

  /** The calls go one after another, and hold the worker. */
  private makeCalls(instance: Instance, job: Job): void {
    const { world } = this;
    const { request, caller, leaving } = job;
    const calls: CallSpec[] = [];
    if (world.random() >= this.condition.cacheHits)
      for (const call of this.spec.calls)
        for (let left = Math.floor(call.times + world.random()); left > 0; left--) calls.push(call);
    const finish = (outcome: Outcome) => {
      world.clock.cancel(leaving);
      caller.close();
      request.answer(outcome);
      instance.busy--;
      this.startWaiting(instance);
    };
    const next = (index: number) => {
      const spec = calls[index];
      if (!spec) return finish(SUCCESS);
      const call = new SimulatedCall(world, instance, spec, caller, (result) => {
        if (result !== 'ok') call.giveUp(spec.optional);
        if (result === 'ok' || spec.optional) next(index + 1);
        else finish(result === 'final' ? FINAL : UNAVAILABLE);
      });
      call.try();
    };
    next(0);
  }

  private update(): void {
    this.condition = Object.assign({}, DEFAULTS, this.spec, ...this.events);
    this.instances.length = Math.min(this.instances.length, this.condition.instances);
    while (this.instances.length < this.condition.instances) this.instances.push(this.newInstance(0));
    for (const instance of this.instances) this.startWaiting(instance);
  }

  private newInstance(warmupMs: number): Instance {
    return {
      busy: 0,
      newer: [],
      older: [],
      openCallers: new OpenCallers(),
      guardFor: this.newAgent(),
      readyAtMs: this.world.clock.nowMs + warmupMs,
    };
  }
}
