/**
 * One simulated call: the application's own loop, and under it the agent, which puts every try to the
 * real guard. It follows `agent/outbound/try.ts`, with virtual timers in place of sockets.
 */
import { backoffMs } from '../../policy/backoff.js';
import type { Guard } from '../../policy/guard.js';
import { CANCELLED, type Failure, isFailure, type Outcome } from '../../policy/outcome.js';
import { type Caller, NETWORK_MS, type Request, type World } from './model.js';
import type { CallSpec } from './topology.js';

const NEVER = Number.POSITIVE_INFINITY;
/** Every call to a service takes this one route, which as with real requests gets a breaker of its own. */
const ROUTE = '/';
/** The agent drops a read this long after its caller has hung up. */
const HANG_UP_MS = 250;
const TIMEOUT: Failure = { kind: 'timeout' };
const UNREACHABLE: Failure = { kind: 'unreachable' };

/** `hopeless`: it failed, and the hop above is to be told not to retry. */
type CallResult = 'ok' | 'failed' | 'hopeless';

export class OutboundCall {
  private readonly guard: Guard | undefined;
  private readonly inheritedAtMs: number;
  private readonly ownDeadlineAtMs: number;
  private tries = 0;
  private attempts = 0;
  private previous: Failure | undefined;
  private tryEndsAtMs = NEVER;
  private lastWaitMs = 0;

  constructor(
    private readonly world: World,
    private readonly caller: Caller,
    private readonly spec: CallSpec,
    private readonly inbound: Request,
    arrivedAtMs: number,
    private readonly done: (result: CallResult) => void,
  ) {
    this.guard = caller.guardFor(spec.to);
    this.inheritedAtMs = arrivedAtMs + (this.guard?.usableMs(inbound.timeoutMs) ?? NEVER);
    this.ownDeadlineAtMs = world.clock.nowMs + (this.guard?.settings.deadlineMs ?? NEVER);
  }

  /** One turn of the application's loop. */
  try(): void {
    this.tries++;
    this.tryEndsAtMs = this.world.clock.nowMs + (this.spec.timeout ?? NEVER);
    this.attempt();
  }

  private attempt(): void {
    const { guard, world } = this;
    const { clock } = world;
    const startMs = clock.nowMs;
    const permit = guard?.admit(this.wish(), startMs);
    if (permit?.allowed === false) {
      this.tryFailed(permit.reason === 'breaker-open' || permit.reason === 'budget-exhausted');
      return;
    }
    const isRetry = ++this.attempts > 1;
    const ownMs = guard ? Math.min(guard.settings.timeoutMs, this.ownDeadlineAtMs - startMs) : NEVER;
    const agentMs = this.spec.write && !isRetry ? ownMs : Math.min(ownMs, this.inheritedAtMs - startMs);
    const unwantedMs = guard && !this.spec.write ? this.inbound.leavesAtMs + HANG_UP_MS - startMs : NEVER;
    const patienceMs = Math.min(ownMs, this.tryEndsAtMs - startMs);
    const limitMs = Math.min(agentMs, patienceMs, unwantedMs);
    const end = (outcome: Outcome, blame = outcome) => {
      if (permit) guard?.settle(permit, blame, clock.nowMs);
      if (isFailure(outcome)) this.attemptFailed(outcome);
      else this.done('ok');
    };
    if (startMs < this.caller.readyAtMs) {
      clock.after(NETWORK_MS, () => end(UNREACHABLE));
      return;
    }
    const request: Request = {
      timeoutMs: agentMs,
      insideRetry: guard !== undefined && (isRetry || this.inbound.insideRetry),
      leavesAtMs: startMs + limitMs,
      answer(outcome) {
        if (clock.nowMs + NETWORK_MS >= request.leavesAtMs) return;
        clock.cancel(timeout);
        clock.after(NETWORK_MS, () => end(outcome));
      },
    };
    world.send(this.spec.to, request);
    const timeout = clock.after(limitMs, () => end(TIMEOUT, limitMs < patienceMs ? CANCELLED : TIMEOUT));
  }

  private attemptFailed(previous: Failure): void {
    const { clock } = this.world;
    this.previous = previous;
    const plan = this.guard?.planRetry(
      { ...this.wish(), previous },
      !this.spec.write,
      this.lastWaitMs,
      clock.nowMs,
    );
    const leftMs = this.tryEndsAtMs - clock.nowMs;
    if (!plan?.retry) this.tryFailed(false);
    else if (plan.waitMs >= leftMs) clock.after(leftMs, () => this.tryFailed(false));
    else this.wait(plan.waitMs, () => this.attempt());
  }

  private tryFailed(wasHopeless: boolean): void {
    const { guard, world } = this;
    const { attempts, backoff } = this.spec;
    if (this.tries < attempts) {
      const settings = { baseMs: backoff.base, maxMs: backoff.max, jitter: backoff.jitter };
      this.wait(backoffMs(settings, this.tries, this.lastWaitMs, world.random), () => this.try());
    } else if (
      guard &&
      (wasHopeless || this.previous?.final || guard.retriesAreFailing(ROUTE, world.clock.nowMs))
    )
      this.done('hopeless');
    else this.done('failed');
  }

  private wait(waitMs: number, then: () => void): void {
    this.lastWaitMs = waitMs;
    this.world.clock.after(waitMs, then);
  }

  private wish() {
    return {
      route: ROUTE,
      attempt: this.attempts + 1,
      previous: this.previous,
      remainingMs: Math.min(this.inheritedAtMs, this.ownDeadlineAtMs) - this.world.clock.nowMs,
      insideRetry: this.inbound.insideRetry,
      callerLeft: this.world.clock.nowMs >= this.inbound.leavesAtMs,
      write: this.spec.write,
    };
  }
}
