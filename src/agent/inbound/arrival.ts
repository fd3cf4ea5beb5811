// The one way by which a server adapter opens and closes an inbound request, whatever its protocol.
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { HEADER } from '../../conventions/headers.js';
import type { HeaderReader } from '../../policy/classification.js';
import { systemClock } from '../../policy/clock.js';
import type { Outcome } from '../../policy/outcome.js';
import { settings } from '../config/settings.js';
import { contain } from '../faults.js';
import { isPrivateHost } from '../own-network.js';
import { Scope } from '../scope.js';
import { noteActivity } from '../telemetry/activity.js';
import { countRefusal, GATES, type InboundRequest, type Pass, type Refusal } from './gates.js';

function millisecondsIn(header: HeaderReader, name: string): number {
  const value = header(name);
  return value && /^\d{1,15}$/.test(value) ? Number(value) : Number.POSITIVE_INFINITY;
}

/** Undefined means that the request is to go ahead untouched. */
export function arrive(request: InboundRequest): Arrival | undefined {
  return contain('inbound', () => {
    const { mode } = settings();
    return mode === 'off' ? undefined : new Arrival(request, mode === 'protect');
  });
}

export class Arrival {
  /** Run the handler in `inFrame({ scope, trace }, …)`. */
  readonly scope: Scope;
  /** When set, answer with this and do not run the handler. */
  readonly refusal: Refusal | undefined;
  /** For the server span. */
  readonly attributes: Attributes | undefined;
  private passes: Pass[] | undefined;

  constructor(
    private readonly request: InboundRequest,
    private readonly enforced: boolean,
  ) {
    const { header } = request;
    this.scope = new Scope({
      header,
      timeoutMs: Math.min(
        request.timeoutMs ?? Number.POSITIVE_INFINITY,
        millisecondsIn(header, HEADER.timeoutMs),
        // To Envoy, 0 means no timeout.
        millisecondsIn(header, 'x-envoy-expected-rq-timeout-ms') || Number.POSITIVE_INFINITY,
      ),
      insideRetry:
        header(HEADER.retry) === '1' ||
        Number(header('x-envoy-attempt-count')) > 1 ||
        Number(header('grpc-previous-rpc-attempts')) > 0,
    });
    noteActivity();
    const refusal = this.passGates();
    if (!refusal) return;
    countRefusal(refusal.reason, enforced);
    this.attributes = { [enforced ? ATTRIBUTE.refused : ATTRIBUTE.wouldRefuse]: refusal.reason };
    if (enforced) this.refusal = refusal;
  }

  /** Whether a failure that is about to be answered should tell the caller not to retry. */
  shouldSayNoRetry(): boolean {
    const say = () =>
      this.scope.retriesAreFailing(systemClock.nowMs()) && isPrivateHost(this.request.peer() ?? '');
    return contain('inbound', say) ?? false;
  }

  /** The application has answered, or its caller has left (`cancelled`) while it may still be working. */
  end(outcome: Outcome): void {
    contain('inbound', () => {
      if (outcome.kind === 'cancelled') this.scope.callerLeft();
      else this.scope.finish();
      noteActivity();
    });
    for (const pass of this.passes?.splice(0) ?? []) contain('gate', () => pass.release(outcome));
  }

  private passGates(): Refusal | undefined {
    for (const gate of GATES) {
      const verdict = contain('gate', () => gate(this.request, this.scope, this.enforced));
      if (verdict && 'reason' in verdict) return verdict;
      if (verdict) this.passes = [...(this.passes ?? []), verdict];
    }
    return undefined;
  }
}
