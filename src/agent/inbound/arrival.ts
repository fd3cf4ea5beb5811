// The one way by which a server adapter opens and closes an inbound request, whatever its protocol.
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { systemClock } from '../../policy/clock.js';
import type { Admission } from '../../policy/inbound/defences.js';
import type { Refusal } from '../../policy/inbound/refusal.js';
import type { Outcome } from '../../policy/outcome.js';
import { settings } from '../config/settings.js';
import { countRefusal } from '../defences/counts.js';
import { admitInbound, isDefended } from '../defences/gate.js';
import { contain, reportFault } from '../faults.js';
import { isOwnCaller } from '../own-network.js';
import { Scope } from '../scope.js';
import { noteActivity } from '../telemetry/activity.js';
import type { InboundRequest } from './request.js';
import { requestKeyOf } from './request-key.js';
import { isInsideRetry, statedTimeoutMsOf } from './signals.js';

/** Undefined means that the request is to go ahead untouched. */
export function arrive(request: InboundRequest): Arrival | undefined {
  try {
    const { mode } = settings();
    return mode === 'off' ? undefined : new Arrival(request, mode === 'protect');
  } catch (error) {
    return reportFault('inbound', error);
  }
}

export class Arrival {
  /** Run the handler in `inFrame({ scope, trace }, …)`. */
  readonly scope: Scope;
  /** When set, answer with this and do not run the handler. */
  readonly refusal: Refusal | undefined;
  /** For the server span. */
  readonly attributes: Attributes | undefined;
  private admission: Admission | undefined;

  constructor(
    private readonly request: InboundRequest,
    enforced: boolean,
  ) {
    const { header } = request;
    this.scope = new Scope({
      kind: 'request',
      header,
      timeoutMs: Math.min(request.timeoutMs ?? Number.POSITIVE_INFINITY, statedTimeoutMsOf(header)),
      insideRetry: isInsideRetry(header),
    });
    noteActivity();
    this.attributes = requestKeyOf(header);
    const verdict = contain('gate', () => admitInbound(request, this.scope));
    // The collector needs to know of the requests that the defences let in, too.
    if (isDefended())
      this.attributes = { ...this.attributes, [ATTRIBUTE.mode]: enforced ? 'protect' : 'observe' };
    if (verdict && 'reason' in verdict) {
      this.attributes = { ...this.attributes, ...countRefusal(verdict.reason, enforced) };
      if (enforced) this.refusal = verdict;
    } else this.admission = verdict;
  }

  /** Whether a failure that is about to be answered should tell the caller not to retry. */
  shouldSayNoRetry(): boolean {
    const say = () =>
      this.scope.retriesAreFailing(systemClock.nowMs()) &&
      isOwnCaller(this.request.peer(), this.request.header);
    return contain('inbound', say) ?? false;
  }

  /** The application has answered, or its caller has left (`cancelled`) while it may still be working. */
  end(outcome: Outcome): void {
    try {
      if (outcome.kind === 'cancelled') this.scope.callerLeft();
      else this.finish(outcome);
      noteActivity();
    } catch (error) {
      reportFault('inbound', error);
    }
    if (this.admission) contain('gate', () => this.admission?.release(outcome, systemClock.nowMs()));
    this.admission = undefined;
  }

  /** The handler has given its answer, whether or not the caller is still there. */
  finish({ kind }: Outcome): void {
    this.scope.finish(kind === 'rejected' || kind === 'cancelled' ? undefined : kind === 'success');
  }
}
