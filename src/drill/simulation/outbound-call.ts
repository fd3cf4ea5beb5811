/**
 * One simulated call: the application's own loop, and under it the agent's real state machine, with virtual
 * timers in place of sockets.
 */
import { backoffMs } from '../../policy/backoff.js';
import { Call, type Owner } from '../../policy/call.js';
import { type Caller, statedTimeoutMs } from '../../policy/caller.js';
import { type Failure, isFailure, type Outcome } from '../../policy/outcome.js';
import type { Verdict } from '../../policy/try.js';
import { NETWORK_MS, type Process, type SimulatedRequest, type World } from './model.js';
import type { CallSpec } from './topology.js';
import type { Timer } from './virtual-clock.js';

/** Every call to a service takes this one route. */
const ROUTE = '/';
const TIMEOUT: Failure = { kind: 'timeout' };
const UNREACHABLE: Failure = { kind: 'unreachable' };

/** `final`: it failed, and the hop above is to be told not to retry. */
type CallResult = 'ok' | 'failed' | 'final';

export class SimulatedCall implements Owner {
  /** Undefined where no agent protects the call. */
  private readonly call: Call | undefined;
  private tries = 0;
  private lastWaitMs = 0;
  /** When the application's own timeout ends its try. */
  private tryEndsAtMs = Infinity;
  /** The earlier of that and the agent's timeout for the present attempt. */
  private attemptEndsAtMs = Infinity;
  private timeout: Timer | undefined;

  constructor(
    private readonly world: World,
    private readonly process: Process,
    private readonly spec: CallSpec,
    private readonly caller: Caller,
    private readonly done: (result: CallResult) => void,
  ) {
    const guard = process.guardFor(spec.to);
    this.call = guard && new Call(guard, { route: ROUTE, write: spec.write }, caller, world.clock.nowMs);
    caller.callBegan();
  }

  /** One turn of the application's loop. */
  try(): void {
    this.tries++;
    this.tryEndsAtMs = this.world.clock.nowMs + (this.spec.timeout ?? Infinity);
    this.ask();
  }

  onRelease(verdict: Verdict): void {
    if (verdict.action === 'send') this.send();
    else if (verdict.action === 'deny') {
      this.stopTimeout();
      this.tryFailed();
    }
  }

  /** The request that made this call has ended with the call still failed. */
  giveUp(wasServed: boolean): void {
    this.call?.guard.givenUp(ROUTE, wasServed, this.world.clock.nowMs);
  }

  private ask(): void {
    const { call } = this;
    const { clock } = this.world;
    this.attemptEndsAtMs = Math.min(this.tryEndsAtMs, clock.nowMs + this.agentLimitMs());
    this.timeout = clock.after(this.attemptEndsAtMs - clock.nowMs, () => {
      call?.abandon(clock.nowMs);
      this.end(TIMEOUT);
    });
    this.onRelease(call?.ask(clock.nowMs, this) ?? { action: 'send' });
  }

  private agentLimitMs(): number {
    const { call } = this;
    return call
      ? Math.min(call.guard.settings.timeoutMs, call.deadlineAtMs - this.world.clock.nowMs)
      : Infinity;
  }

  private send(): void {
    const { call, caller, world, attemptEndsAtMs } = this;
    const { clock } = world;
    const answer = (outcome: Outcome) => {
      if (clock.nowMs + NETWORK_MS >= attemptEndsAtMs) return;
      this.stopTimeout();
      clock.after(NETWORK_MS, () => this.end(outcome));
    };
    if (clock.nowMs < this.process.readyAtMs) {
      answer(UNREACHABLE);
      return;
    }
    const inheritedMs = call
      ? caller.usableDeadlineAtMs(call.guard.settings.reserve) - clock.nowMs
      : Infinity;
    const request: SimulatedRequest = {
      timeoutMs: call ? statedTimeoutMs(caller, this.agentLimitMs(), inheritedMs) : Infinity,
      insideRetry: call !== undefined && (call.attempts > 1 || caller.insideRetry),
      leavesAtMs: attemptEndsAtMs,
      answer,
    };
    world.send(this.spec.to, request);
  }

  private end(outcome: Outcome): void {
    const { clock } = this.world;
    this.call?.end(outcome, clock.nowMs);
    if (!isFailure(outcome)) {
      this.caller.callEnded();
      this.done('ok');
      return;
    }
    const leftMs = this.tryEndsAtMs - clock.nowMs;
    const plan = leftMs > 0 ? this.call?.planRetry(outcome, !this.spec.write, clock.nowMs) : undefined;
    if (!plan?.retry) this.tryFailed();
    else if (plan.waitMs >= leftMs) clock.after(leftMs, () => this.tryFailed());
    else clock.after(plan.waitMs, () => this.ask());
  }

  private tryFailed(): void {
    const { clock, random } = this.world;
    const { attempts, backoff } = this.spec;
    if (this.tries >= attempts) {
      this.done(this.call?.tellsCallersNotToRetry(clock.nowMs) ? 'final' : 'failed');
      return;
    }
    const settings = { baseMs: backoff.base, maxMs: backoff.max, jitter: backoff.jitter };
    this.lastWaitMs = backoffMs(settings, this.tries, this.lastWaitMs, random);
    clock.after(this.lastWaitMs, () => this.try());
  }

  private stopTimeout(): void {
    if (this.timeout) this.world.clock.cancel(this.timeout);
  }
}
