// A scope for work that no inbound request started: a queue message, a scheduled job.
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { settings } from '../config/settings.js';
import { contain } from '../faults.js';
import { currentFrame, inFrame, scopeOf } from '../frame.js';
import { Scope } from '../scope.js';
import { SPAN_KIND } from '../telemetry/api.js';
import { inHostContext } from '../telemetry/host.js';
import { markFailed, startRemoteChild, startSpan } from '../telemetry/tracing.js';

export interface JobOptions {
  /** The name of the job's span. Keep ids out of it. */
  readonly name?: string;
  /** Like a caller's deadline: once it has passed, the job's calls are not retried. */
  readonly timeoutMs?: number;
  /** True for a redelivered message. Each of its calls then counts as a retry. */
  readonly isRetry?: boolean;
  /** The message's headers, to continue its producer's trace. */
  readonly headers?: Readonly<Record<string, unknown>>;
}

export async function runJob<T>(work: () => T, options: JobOptions): Promise<Awaited<T>> {
  if (settings().mode === 'off') return await work();
  const { name = 'job', timeoutMs, isRetry, headers } = options;
  // Inside a queue's delivery, the job keeps that delivery's lock and span.
  const outer = scopeOf(currentFrame());
  const delivery = outer?.isDelivery ? outer : undefined;
  const scope = new Scope({
    timeoutMs,
    isRetry: isRetry || delivery?.isRetry,
    isDelivery: delivery !== undefined,
    holdUntilMs: delivery?.holdUntilMs,
    outer: outer?.inTransaction ? outer : undefined,
  });
  const kind = { kind: SPAN_KIND.consumer, attributes: { [ATTRIBUTE.delivery]: isRetry ? 2 : 1 } };
  const started = delivery
    ? undefined
    : contain('span', () => (headers ? startRemoteChild(name, kind, headers) : startSpan(name, kind, {})));
  const trace = delivery ? currentFrame().trace : started?.context;
  try {
    return await inFrame({ scope, trace }, () => inHostContext(started?.context, work));
  } catch (error) {
    contain('job', () => scope.finish(undefined, true));
    contain('span', () => started && markFailed(started.span, error instanceof Error ? error.name : 'Error'));
    throw error;
  } finally {
    contain('job', () => scope.finish());
    contain('span', () => started?.span.end());
  }
}
