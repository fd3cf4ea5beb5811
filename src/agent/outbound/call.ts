// One logical request, across its tries: the policy's state machine, with what the agent adds to it.
import { Call } from '../../policy/call.js';
import type { Caller } from '../../policy/caller.js';
import type { Traits } from '../../policy/tenants.js';
import type { CallRequest } from '../../policy/try.js';
import type { Dependency } from './dependencies.js';
import type { OutboundRequest } from './request.js';

/** What a call keeps of its own last attempt, for a denial of its retry to repeat. See `answers.ts`. */
export interface OwnAnswer<Answer> {
  /** A call that one client began and another retries may hold an answer in the other's form. */
  readonly keptBy: object;
  readonly request: OutboundRequest;
  readonly answer: Answer;
  /** Those of the request, if they have been read. */
  readonly traits: Traits | undefined;
}

export class OutboundCall extends Call {
  /** Its last answer was a 4xx. A repeat is then a retry only if its client marks it as one. */
  wasRejected = false;
  /** Its last attempt was aborted with no stated reason. */
  wasAborted = false;
  answer: OwnAnswer<unknown> | undefined = undefined;
  private isFinished = false;

  constructor(
    readonly dependency: Dependency,
    request: CallRequest,
    scope: Caller | undefined,
    nowMs: number,
  ) {
    super(dependency.guard, request, scope, nowMs);
    scope?.callBegan();
  }

  override tellsCallersNotToRetry(nowMs: number): boolean {
    return this.dependency.mode === 'protect' && !this.wasRejected && super.tellsCallersNotToRetry(nowMs);
  }

  noteGivenUp(wasServed: boolean, nowMs: number): void {
    if (!this.wasRejected) this.guard.givenUp(this.request.route, wasServed, nowMs);
  }

  /** No later request will be taken for a retry of this call, so its attempts can be counted. */
  finish(): void {
    if (this.isFinished) return;
    this.isFinished = true;
    this.caller?.callEnded();
    if (this.attempts > 0) this.dependency.tally.attemptsPerCall.observe(this.attempts);
  }
}
