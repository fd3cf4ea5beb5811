// Every adapter begins and ends its tries here. The policy's `Call` says whether a try is sent, held or denied. Under
// `protect` a `Try` carries that out, and under `observe` it sends the try anyway and counts what was said. It also keeps
// the dependency's counts, the try's time limit, and the memory of failed calls.
import type { Attributes, AttributeValue } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import type { DenialReason, HoldOutcome } from '../../conventions/reasons.js';
import type { Owner } from '../../policy/call.js';
import { systemClock } from '../../policy/clock.js';
import { DeniedError } from '../../policy/denied-error.js';
import { type Failure, isFailure, type Outcome } from '../../policy/outcome.js';
import type { Verdict } from '../../policy/try.js';
import { contain, reportFault } from '../faults.js';
import { currentFrame, type Frame, scopeOf } from '../frame.js';
import { whoRetries } from '../retrier/who-retries.js';
import { noteActivity } from '../telemetry/activity.js';
import { isExporting } from '../telemetry/host.js';
import { isUnscopedTransactionOpen } from '../transactions.js';
import { OutboundCall } from './call.js';
import { cooperationHeaders } from './cooperation.js';
import { withoutStack } from './copy-error.js';
import { findDependency } from './dependencies.js';
import { unscopedFailures } from './failed-calls.js';
import { judge } from './judge.js';
import { recognise } from './recognise.js';
import type { OutboundRequest } from './request.js';
import { ScopeTries } from './scope-tries.js';
import { TimeLimit } from './time-limit.js';

/** How long after a failure a repeat is still a retry, beyond any wait that the failure asked for. */
const REMEMBER_MS = 20_000;
const THROTTLED: Failure = { kind: 'throttled' };

/** Undefined means that the request is to go ahead untouched: it is an export, the mode is off, or the agent faulted. */
export function beginTry(request: OutboundRequest, frame: Frame = currentFrame()): Try | undefined {
  try {
    if (isExporting(frame)) return undefined;
    const nowMs = systemClock.nowMs();
    const { dependency, cooperates } = findDependency(request.host, request.port, request.path, nowMs);
    if (dependency.mode === 'off') return undefined;
    const scope = scopeOf(frame);
    dependency.tally.advance(nowMs);
    const failed = recognise(request, scope, nowMs);
    const call = failed?.call ?? new OutboundCall(dependency, request, scope, nowMs);
    // The client has retried a 4xx, so that was a throttle after all. See `isInDoubt`.
    if (call.wasRejected) call.guard.failed(call, THROTTLED, nowMs, nowMs);
    call.wasRejected = false;
    if (!failed) {
      call.attempts = (request.markedAttempt ?? 1) - 1;
      if (call.attempts === 0 && !(scope?.isRetry && !frame.exempt)) dependency.tally.calls++;
    }
    return new Try(request, call, frame, cooperates, nowMs, failed?.expiresAtMs).ask();
  } catch (error) {
    return reportFault('begin', error);
  }
}

export class Try implements Owner {
  /** From 1. Tries that were never sent do not count. */
  readonly attempt: number;
  /** When set, the try is over: send nothing, and fail on a later turn of the event loop. See `answers.ts`. */
  deniedFor: DenialReason | undefined = undefined;
  /** Cooperation headers to send. */
  headers: Record<string, string> | undefined = undefined;
  /** When finite, the attempt must be cut off after this long: see `onTimeout`. */
  timeoutMs = Infinity;
  sentAtMs = Infinity;
  /** Told to end, with these attributes, when the application turns out to have stopped waiting. */
  span: { endSpanEarly(attributes: Attributes): void } | undefined = undefined;

  private phase: 'held' | 'sent' | 'over' = 'over';
  private deniedError: DeniedError | undefined = undefined;
  /** Where it is listed as unanswered. It may be answered after its scope has let go of the list. */
  private listedIn: ScopeTries | undefined = undefined;
  private readonly isEnforced: boolean;
  private readonly limit: TimeLimit;
  private readonly retrier: Attributes | undefined;
  /** What was left of the caller's deadline when the try began. */
  private inheritedMs = Infinity;
  /** What the policy said against the try, whether or not it was enforced. */
  private objection: Exclude<Verdict, { action: 'send' }> | undefined = undefined;
  private heldMs: number | undefined = undefined;
  private hasSpanFromBeforeHold = false;
  private onHoldEnd: ((timeout?: Error) => void) | undefined = undefined;
  private isRepeatExpected = false;

  constructor(
    readonly request: OutboundRequest,
    readonly call: OutboundCall,
    private readonly frame: Frame,
    private readonly cooperates: boolean,
    readonly startedAtMs: number,
    /** A denial does not renew the memory of a failure, or a poller that repeats within REMEMBER_MS would be denied for ever. */
    private readonly forgetAtMs = startedAtMs + REMEMBER_MS,
  ) {
    call.guard = call.dependency.guard;
    this.attempt = call.attempts + 1;
    this.isEnforced = call.dependency.mode === 'protect';
    this.limit = new TimeLimit(call, call.dependency.name, startedAtMs);
    this.retrier = whoRetries(this, scopeOf(frame), startedAtMs);
  }

  ask(): this {
    const { call, request, frame, limit } = this;
    const nowMs = this.startedAtMs;
    const { caller, guard, dependency } = call;
    noteActivity();
    if (caller) this.inheritedMs = Math.floor(caller.usableDeadlineAtMs(guard.settings.reserve) - nowMs);
    if (request.exempt || frame.exempt) {
      call.sendUngoverned(nowMs, request.isEvidence === true);
      this.countAttempt();
      return this;
    }
    call.cannotWait = request.unholdable === true || (!caller && isUnscopedTransactionOpen());
    // An operator's order to stop retries is enforced even under `observe`.
    const isOrdered = guard.stopsRetries && call.attempts > 0;
    const verdict = this.isEnforced || isOrdered ? call.ask(nowMs, this) : call.askInShadow(nowMs);
    if (verdict.action !== 'send') this.objection = verdict;
    if (this.isEnforced) {
      this.timeoutMs = limit.leftMs(nowMs);
      if (this.cooperates)
        this.headers = cooperationHeaders(call, this.attempt, this.timeoutMs, this.inheritedMs);
    }
    if (call.isHeld) this.phase = 'held';
    else if (verdict.action === 'deny' && (this.isEnforced || isOrdered)) this.deny(verdict.reason);
    else {
      if (verdict.action === 'deny') dependency.tally.denialsFor(verdict.reason).shadow++;
      if (verdict.action === 'hold') dependency.tally.held.observed++;
      this.countAttempt();
    }
    return this;
  }

  /** `deniedFor` as an error. Most denials repeat a failure of the dependency's, and never need it. */
  get denial(): DeniedError | undefined {
    const { deniedFor, call } = this;
    if (deniedFor) this.deniedError ??= withoutStack(() => new DeniedError(call.dependency.name, deniedFor));
    return this.deniedError;
  }

  /** When true, send nothing yet: follow with `afterHold`. */
  get isHeld(): boolean {
    return this.phase === 'held';
  }

  /**
   * `proceed` is called once, in no particular async context, unless `abandon` comes first. With a `timeout`, or
   * with `deniedFor` set, the try is over. Otherwise the request is to be sent, which never happens to a write.
   */
  afterHold(proceed: (timeout?: Error) => void): void {
    this.onHoldEnd = proceed;
    if (this.timeoutMs === Infinity && this.request.timeoutMs === undefined) return;
    const timedOut = (error: Error) => {
      this.abandon();
      proceed(error);
    };
    contain('hold', () => this.limit.start(timedOut, this.request.timeoutMs));
  }

  /** The application has stopped waiting for a held try. */
  abandon(): void {
    if (this.phase !== 'held') return;
    contain('hold', () => {
      const nowMs = systemClock.nowMs();
      this.call.abandon(nowMs);
      this.endHold('abandoned');
      this.limit.close();
      this.remember(nowMs + REMEMBER_MS);
    });
  }

  /** Ends a hold now, as when its pool is closing. A read is sent. */
  release(): void {
    this.call.release(systemClock.nowMs());
  }

  onRelease(verdict: Verdict, outcome: HoldOutcome): void {
    contain('hold', () => {
      this.endHold(outcome);
      if (verdict.action !== 'send') return this.deny(verdict.reason);
      this.objection = undefined;
      this.countAttempt();
    });
    const { onHoldEnd } = this;
    // The scope may keep this try for long, and the function leads to all that the adapter had.
    this.onHoldEnd = undefined;
    if (onHoldEnd) contain('hold', onHoldEnd);
  }

  onFault(error: unknown): void {
    reportFault('hold', error);
  }

  /** Puts the try on its span. Call it before `end`, and for a held try both as its hold begins and as it ends. */
  describe(span: { setAttribute(key: string, value: AttributeValue): unknown }): void {
    const { call, objection, heldMs, retrier, remainingMs, startedAtMs } = this;
    const { guard, dependency } = call;
    const { route } = call.request;
    span.setAttribute(ATTRIBUTE.attempt, this.attempt);
    span.setAttribute(ATTRIBUTE.mode, this.isEnforced ? 'protect' : 'observe');
    span.setAttribute(ATTRIBUTE.breakerState, guard.breakerState(startedAtMs, route));
    for (const key in retrier) span.setAttribute(key, retrier[key] as AttributeValue);
    if (dependency.isConfigured) span.setAttribute(ATTRIBUTE.dependency, dependency.name);
    const tokens = guard.budgetTokens(startedAtMs, route);
    if (Number.isFinite(tokens)) span.setAttribute(ATTRIBUTE.budgetTokens, Math.round(tokens * 10) / 10);
    if (remainingMs < Infinity) span.setAttribute(ATTRIBUTE.deadlineRemainingMs, remainingMs);
    if (this.isHeld) this.hasSpanFromBeforeHold = true;
    else if (objection) {
      const shadow = objection.action === 'hold' ? ATTRIBUTE.wouldHold : ATTRIBUTE.wouldDeny;
      span.setAttribute(this.isEnforced || this.deniedFor ? ATTRIBUTE.denied : shadow, objection.reason);
    }
    if (heldMs !== undefined)
      span.setAttribute(
        this.hasSpanFromBeforeHold ? ATTRIBUTE.heldMs : ATTRIBUTE.heldBeforeMs,
        Math.round(heldMs),
      );
  }

  /** `abort` is called if time runs out before `end`. End with a `timeout`. */
  onTimeout(abort: (error: Error) => void): void {
    if (this.timeoutMs < Infinity) this.limit.start(abort);
  }

  timeoutError(): Error {
    return this.limit.error();
  }

  /**
   * Only the first call counts. An abort whose reason is unknown is `cancelled`. An adapter that can send the
   * request again says whether it is `idempotent`; if a wait comes back, it must follow with `again` or `giveUp`.
   */
  end(ending: Outcome, idempotent?: boolean): number | undefined {
    this.answerBegan();
    return this.conclude(ending, idempotent);
  }

  /** From now on a repeat of this request cannot be a retry after a `Promise.race` timeout. */
  answerBegan(): void {
    this.listedIn?.answered(this);
    this.listedIn = undefined;
  }

  /** The application turns out to have stopped waiting for this attempt. See `scope-tries.ts`. */
  timeOut(attempt: number): void {
    if (this.phase !== 'sent') return;
    if (attempt > 1 && this.attempt === 1) this.call.dependency.tally.retries++;
    this.span?.endSpanEarly({ [ATTRIBUTE.attempt]: attempt, [ATTRIBUTE.abandoned]: true });
    this.conclude({ kind: 'timeout' });
  }

  private conclude(ending: Outcome, idempotent?: boolean): number | undefined {
    this.abandon();
    if (this.phase === 'over') return undefined;
    this.phase = 'over';
    try {
      const nowMs = systemClock.nowMs();
      const { call, objection, limit } = this;
      limit.close();
      const { outcome, isCallersFault } = judge({
        outcome: ending,
        elapsedMs: nowMs - this.startedAtMs,
        inheritedMs: this.inheritedMs,
        wasAborted: call.wasAborted,
        hasCallerLeft: this.frame.scope !== undefined && this.frame.scope.state !== 'open',
      });
      // A client that marks its retries may repeat a 4xx, as DynamoDB's does for a throttle. Only a repeat tells.
      const isInDoubt = outcome.kind === 'rejected' && this.request.markedAttempt !== undefined;
      call.end(outcome, nowMs, isCallersFault || isInDoubt, limit.stalledMs(nowMs));
      call.wasAborted = ending.kind === 'cancelled';
      call.wasRejected = outcome.kind === 'rejected';
      if (objection?.action === 'deny' && outcome.kind === 'success')
        call.dependency.tally.denialsFor(objection.reason).shadowSucceeded++;
      noteActivity();

      if (idempotent !== undefined && this.mayRetry && isFailure(ending)) {
        const plan = call.planRetry(ending, idempotent, nowMs);
        if (plan.retry) return plan.waitMs;
      }
      if (isFailure(outcome)) this.remember(nowMs + REMEMBER_MS + (outcome.retryAfterMs ?? 0));
      else if (isInDoubt) this.remember(nowMs + REMEMBER_MS);
      else call.finish();
    } catch (error) {
      reportFault('end', error);
    }
    return undefined;
  }

  /** Whether the settings leave room for a retry of the agent's own after this try. */
  get mayRetry(): boolean {
    const { guard, dependency } = this.call;
    return this.isEnforced && dependency.makesRetries && this.attempt < guard.settings.retry.attempts;
  }

  /** The next try of the same request, after the wait that `end` gave. */
  again(): Try {
    return new Try(this.request, this.call, this.frame, this.cooperates, systemClock.nowMs()).ask();
  }

  /** Before `end`: the client may retry by itself, so the call is kept open even outside any scope. */
  expectRepeat(): void {
    this.isRepeatExpected = true;
  }

  /** After `end`: the next try, where the adapter has seen the client itself retry this very one. */
  repeat(): Try {
    if (!this.frame.scope?.failures?.remove(this.call)) unscopedFailures.remove(this.call);
    return this.again();
  }

  /** The agent will not send the request again, but the application may. */
  giveUp(): void {
    this.remember(systemClock.nowMs() + REMEMBER_MS);
  }

  /** What was left of the nearer of the inherited deadline and the call's own, when the try began. */
  private get remainingMs(): number {
    return Math.min(this.inheritedMs, Math.floor(this.call.deadlineAtMs - this.startedAtMs));
  }

  private countAttempt(): void {
    const { call, frame, remainingMs } = this;
    const { tally } = call.dependency;
    this.phase = 'sent';
    const scope = scopeOf(frame);
    if (scope && !this.request.exempt && !frame.exempt) {
      scope.tries ??= new ScopeTries();
      this.sentAtMs = this.startedAtMs + (this.heldMs ?? 0);
      this.listedIn = scope.tries;
      scope.tries.sent(this);
    }
    tally.attempts++;
    if (this.attempt > 1 || (frame.scope?.isRetry && !frame.exempt)) tally.retries++;
    if (remainingMs < Infinity) tally.deadlineRemaining.observe(Math.max(0, remainingMs) / 1000);
  }

  private deny(reason: DenialReason): void {
    this.objection = { action: 'deny', reason };
    this.deniedFor = reason;
    this.limit.close();
    this.call.dependency.tally.denialsFor(reason).enforced++;
    this.remember(this.forgetAtMs);
  }

  private endHold(outcome: HoldOutcome): void {
    const { heldMs, dependency } = this.call;
    this.phase = 'over';
    this.heldMs = heldMs;
    this.limit.stop();
    dependency.tally.held[outcome]++;
    dependency.tally.heldSeconds.observe(heldMs / 1000);
  }

  private remember(expiresAtMs: number): void {
    const { call, request } = this;
    const isExpected = request.markedAttempt !== undefined || this.isRepeatExpected;
    const memory = scopeOf(this.frame)?.keepFailures() ?? (isExpected ? unscopedFailures : undefined);
    const variant = memory && request.identity !== undefined ? request.variant() : undefined;
    if (memory) memory.add({ call, identity: request.identity ?? '', variant, expiresAtMs });
    else call.finish();
  }
}
