// The one way by which an adapter begins and ends a try. It recognises a retry, asks the dependency's guard,
// enforces or shadows the answer, and keeps the counts.
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { HEADER } from '../../conventions/headers.js';
import type { DenialReason } from '../../conventions/reasons.js';
import { systemClock } from '../../policy/clock.js';
import { DeniedError } from '../../policy/denied-error.js';
import type { Guard, Permit, Try as Wish } from '../../policy/guard.js';
import { isFailure, type Outcome } from '../../policy/outcome.js';
import { contain } from '../faults.js';
import { currentFrame, type Frame, scopeOf } from '../frame.js';
import type { Scope } from '../scope.js';
import { noteActivity } from '../telemetry/activity.js';
import { isExporting } from '../telemetry/host.js';
import { recordDeadlineRemaining } from '../telemetry/otel-metrics.js';
import { type Call, finishCall } from './call.js';
import { findDependency } from './dependencies.js';
import { type FailedCall, unscopedFailures } from './failed-calls.js';
import { judge } from './judge.js';
import { recognise } from './recognise.js';
import type { OutboundRequest } from './request.js';
import { TimeLimit } from './time-limit.js';

/** How long after a failure a repeat is still a retry, beyond any wait that the failure asked for. */
const REMEMBER_MS = 20_000;

/** Undefined means that the request is to go ahead untouched: it is an export, the mode is off, or the agent faulted. */
export function beginTry(request: OutboundRequest, frame: Frame = currentFrame()): Try | undefined {
  return contain('begin', () => {
    if (isExporting(frame)) return undefined;
    const nowMs = systemClock.nowMs();
    const { dependency, cooperates } = findDependency(request.host, request.port, request.path, nowMs);
    if (dependency.mode === 'off') return undefined;
    const scope = scopeOf(frame);
    dependency.tally.advance(nowMs);
    const { call, expiresAtMs } = recognise(request, dependency, scope, nowMs);
    return new Try(request, call, scope, cooperates, nowMs, expiresAtMs);
  });
}

export interface Replay {
  readonly idempotent: boolean;
  readonly lastWaitMs: number;
}

export class Try {
  /** From 1. Denied tries do not count. */
  readonly attempt: number;
  /** When set, the try is already over: send nothing, and fail with this on a later turn of the event loop. */
  readonly denial: DeniedError | undefined;
  /** Cooperation headers to send. */
  readonly headers: Record<string, string> | undefined;
  /** When finite, the attempt must be cut off after this long: see `onTimeout`. */
  readonly timeoutMs: number = Number.POSITIVE_INFINITY;

  private readonly guard: Guard;
  private readonly enforced: boolean;
  private readonly permit: Permit | undefined;
  private readonly objection: DenialReason | undefined;
  private readonly limit: TimeLimit;
  private isOver = false;
  private stop: (() => void) | undefined;
  private isRepeatExpected = false;

  constructor(
    private readonly request: OutboundRequest,
    private readonly call: Call,
    private readonly scope: Scope | undefined,
    private readonly cooperates: boolean,
    private readonly startedAtMs: number,
    expiresAtMs?: number,
  ) {
    const { guard, mode, tally, name } = call.dependency;
    this.guard = guard;
    this.enforced = mode === 'protect';
    this.attempt = call.attempts + 1;
    const limit = new TimeLimit(call, guard, scope, request.write, startedAtMs);
    this.limit = limit;
    noteActivity();

    const isExempt = request.exempt || call.previous === 'rejected';
    const decision = isExempt && !request.isEvidence ? undefined : guard.admit(this.wish(limit), startedAtMs);
    if (decision?.allowed) this.permit = decision;
    else if (!isExempt) this.objection = decision?.reason;
    if (this.objection) tally.denialsFor(this.objection)[this.enforced ? 'enforced' : 'shadow']++;
    call.denial = this.enforced ? this.objection : undefined;
    if (call.denial) {
      this.denial = new DeniedError(name, call.denial);
      this.isOver = true;
      // A denial does not renew the memory, or a patient poller would be denied for ever.
      this.remember(expiresAtMs ?? startedAtMs + REMEMBER_MS);
      return;
    }

    call.attempts++;
    tally.attempts++;
    if (this.attempt > 1) tally.retries++;
    if (Number.isFinite(limit.remainingMs)) {
      const seconds = Math.max(0, limit.remainingMs) / 1000;
      tally.deadlineRemaining.observe(seconds);
      recordDeadlineRemaining(name, seconds);
    }
    if (!this.enforced || request.exempt) return;
    this.timeoutMs = limit.timeoutMs;
    if (cooperates) this.headers = this.cooperationHeaders();
  }

  /** For the try's span. Ask before `end`. */
  attributes(): Attributes {
    const { guard, limit, startedAtMs, objection } = this;
    const attributes: Attributes = {
      [ATTRIBUTE.attempt]: this.attempt,
      [ATTRIBUTE.mode]: this.enforced ? 'protect' : 'observe',
      [ATTRIBUTE.breakerState]: guard.breakerState(startedAtMs, this.request.route),
    };
    const tokens = guard.budgetTokens(startedAtMs);
    if (Number.isFinite(tokens)) attributes[ATTRIBUTE.budgetTokens] = Math.round(tokens * 10) / 10;
    if (Number.isFinite(limit.remainingMs)) attributes[ATTRIBUTE.deadlineRemainingMs] = limit.remainingMs;
    if (objection) attributes[this.enforced ? ATTRIBUTE.denied : ATTRIBUTE.wouldDeny] = objection;
    return attributes;
  }

  /** `abort` is called if this is a read whose answer nobody waits for any more. End with `cancelled`. */
  onCallerLeft(abort: (error: Error) => void): void {
    if (!this.enforced || this.request.write || this.request.exempt) return;
    const stop = () => abort(new DeniedError(this.call.dependency.name, 'caller-left'));
    this.stop = stop;
    this.scope?.addRead(stop);
  }

  /** `abort` is called if time runs out before `end`. End with a `timeout`. */
  onTimeout(abort: (error: Error) => void): void {
    this.limit.start(abort, this.timeoutMs);
  }

  timeoutError(): Error {
    return this.limit.error();
  }

  /**
   * Only the first call counts. An abort whose reason is unknown is `cancelled`. An adapter that can send the
   * request again passes `replay`; if a wait comes back, it must follow with `again` or `giveUp`.
   */
  end(outcome: Outcome, replay?: Replay): number | undefined {
    if (this.isOver) return undefined;
    this.isOver = true;
    return contain('end', () => {
      const nowMs = systemClock.nowMs();
      const { call, objection } = this;
      this.limit.stop();
      if (this.stop) this.scope?.removeRead(this.stop);
      const evidence = { outcome, elapsedMs: nowMs - this.startedAtMs, inheritedMs: this.limit.inheritedMs };
      const { failure, forGuard, isOutOfTime } = judge(evidence, call, this.scope);
      if (this.permit) this.guard.settle(this.permit, forGuard, nowMs);
      if (objection && outcome.kind === 'success')
        call.dependency.tally.denialsFor(objection).shadowSucceeded++;
      noteActivity();

      call.isOutOfTime = isOutOfTime;
      const mayBeRepeated = outcome.kind === 'rejected' && this.request.markedAttempt !== undefined;
      call.previous = failure ?? (mayBeRepeated ? 'rejected' : undefined);
      if (replay && this.mayRetry && isFailure(outcome)) {
        const limit = new TimeLimit(call, this.guard, this.scope, this.request.write, nowMs);
        const next = { ...this.wish(limit), previous: outcome };
        const plan = this.guard.planRetry(next, replay.idempotent, replay.lastWaitMs, nowMs);
        if (plan.retry) return plan.waitMs;
      }
      if (call.previous) this.remember(nowMs + REMEMBER_MS + (failure?.retryAfterMs ?? 0));
      else finishCall(call);
      return undefined;
    });
  }

  /** Whether the settings leave room for a retry of the agent's own after this try. */
  get mayRetry(): boolean {
    return this.enforced && this.attempt < this.guard.settings.retry.attempts;
  }

  again(): Try {
    const scope = this.scope?.state === 'finished' ? undefined : this.scope;
    return new Try(this.request, this.call, scope, this.cooperates, systemClock.nowMs());
  }

  /** Before `end`: the client may retry by itself, so the call is kept open even outside any scope. */
  expectRepeat(): void {
    this.isRepeatExpected = true;
  }

  /** After `end`: the next try, where the adapter has seen the client itself retry this very one. */
  repeat(): Try {
    const isThisCall = ({ call }: FailedCall) => call === this.call;
    if (!this.scope?.failures.take(isThisCall)) unscopedFailures.take(isThisCall);
    return this.again();
  }

  giveUp(): void {
    this.remember(systemClock.nowMs() + REMEMBER_MS);
  }

  private wish({ remainingMs }: TimeLimit): Wish {
    const { call, scope, request } = this;
    return {
      route: request.route,
      attempt: call.attempts + 1,
      previous: call.previous === 'rejected' ? undefined : call.previous,
      remainingMs,
      insideRetry: scope?.insideRetry ?? false,
      callerLeft: scope?.state === 'caller-left',
      write: request.write,
    };
  }

  private cooperationHeaders(): Record<string, string> | undefined {
    const waitMs = this.limit.statedMs;
    const isRetry = this.attempt > 1 || this.scope?.insideRetry;
    if (!isRetry && !Number.isFinite(waitMs)) return undefined;
    const headers: Record<string, string> = {};
    if (Number.isFinite(waitMs)) headers[HEADER.timeoutMs] = String(Math.max(0, Math.floor(waitMs)));
    if (isRetry) headers[HEADER.retry] = '1';
    return headers;
  }

  private remember(expiresAtMs: number): void {
    const { call, request, scope } = this;
    const variant = () => (request.identity === undefined ? undefined : request.variant());
    const identity = request.identity ?? '';
    if (scope && scope.state !== 'finished')
      scope.failures.add({ call, identity, variant: variant(), expiresAtMs });
    else if (request.markedAttempt || this.isRepeatExpected)
      unscopedFailures.add({ call, identity, variant: variant(), expiresAtMs });
    else finishCall(call);
  }
}
