// One delivery of a message to a worker: a scope for the calls that it makes, and a consumer span.
// The agent only watches a queue. Acknowledging, rejecting and ordering messages stay with the application.
import type { Attributes, Span } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { systemClock } from '../../policy/clock.js';
import { settings } from '../config/settings.js';
import { contain } from '../faults.js';
import { type Frame, inFrame } from '../frame.js';
import { errorTypeOf } from '../outbound/errors.js';
import { Scope } from '../scope.js';
import { noteActivity } from '../telemetry/activity.js';
import { SPAN_KIND } from '../telemetry/api.js';
import { hostSpan, hostTakesSpans, inHostContext } from '../telemetry/host.js';
import { markFailed, type Started, startRemoteChild } from '../telemetry/tracing.js';

export interface Message {
  readonly system: 'bullmq' | 'rabbitmq' | 'kafka' | 'aws_sqs' | 'pg-boss';
  readonly queue: string;
  readonly id?: string | undefined;
  /** Which delivery of the message this is, from 1. */
  readonly delivery: number;
  /** The most deliveries that it may get, where the client knows. */
  readonly limit?: number | undefined;
  /** How long from now the broker leaves the message with this worker. */
  readonly lockMs: number;
  /** They may carry the producer's trace. Values are text or bytes. */
  readonly headers?: Readonly<Record<string, unknown>> | undefined;
  readonly attributes?: Attributes;
  /**
   * `true`: the application's instrumentation makes the span later, and the adapter passes it to `describeOn`.
   * `if-active`: the library traces itself when there is an SDK, and its span, if any, is already the active one.
   */
  readonly isTracedByHost?: boolean | 'if-active';
}

/** Calls may be held for this share of a lock. The rest is left for the work and its acknowledgement. */
const HOLDABLE_SHARE = 0.5;

/** Undefined means that the message is to be handled untouched: the mode is off, or the agent faulted. */
export function beginDelivery(hook: string, read: () => Message): Delivery | undefined {
  return contain(hook, () => (settings().mode === 'off' ? undefined : new Delivery(read())));
}

/** A scope that knows how long its job has made no call. */
class JobScope extends Scope {
  private callsOpen = 0;
  private activeAtMs = systemClock.nowMs();

  override callBegan(): void {
    super.callBegan();
    this.callsOpen++;
  }

  override callEnded(): void {
    super.callEnded();
    this.callsOpen--;
    this.activeAtMs = systemClock.nowMs();
  }

  override keepFailures() {
    this.activeAtMs = systemClock.nowMs();
    return super.keepFailures();
  }

  /** Zero while a call is in flight. `callsOpen` also counts failed calls that only wait for a possible retry. */
  get idleMs(): number {
    return this.callsOpen > (this.failures?.size ?? 0) ? 0 : systemClock.nowMs() - this.activeAtMs;
  }
}

export class Delivery {
  readonly frame: { -readonly [Field in keyof Frame]: Frame[Field] };
  private readonly scope: JobScope;
  private own: Started | undefined;
  private isReported = false;

  constructor(readonly message: Message) {
    this.scope = new JobScope({ isRetry: message.delivery > 1, isDelivery: true });
    this.lockRenewed(message.lockMs);
    noteActivity();
    const active = message.isTracedByHost === 'if-active' && hostTakesSpans() ? hostSpan() : undefined;
    if (isOpenConsumer(active)) this.describeOn(active);
    else if (message.isTracedByHost !== true) this.own = contain('span', () => this.startSpan());
    this.frame = { scope: this.scope, trace: this.own?.context };
  }

  run<T>(work: () => T): T {
    return inFrame(this.frame, () => inHostContext(this.own?.context, work));
  }

  /** For a queue that takes the handler's result as the delivery's outcome. */
  async runToEnd<T>(work: () => T, isFailure = (_error: unknown) => true): Promise<Awaited<T>> {
    try {
      const result = await this.run(work);
      this.end();
      return result;
    } catch (error) {
      this.end(contain('span', () => (isFailure(error) ? errorTypeOf(error) : undefined)));
      throw error;
    }
  }

  lockRenewed(lockMs: number): void {
    this.scope.holdUntilMs = systemClock.nowMs() + lockMs * HOLDABLE_SHARE;
  }

  describeOn(span: Span | undefined): void {
    contain('span', () => isOpenConsumer(span) && span?.setAttributes(this.deliveryAttributes()));
  }

  get idleMs(): number {
    return this.scope.idleMs;
  }

  /** Whether one of its calls has failed lately, and has not been retried with success. */
  get hasFailedCall(): boolean {
    return Boolean(this.scope.failures?.size);
  }

  /** Ends the span, and leaves the scope to any work that is still going on. Only the first call counts. */
  report(errorType?: string): void {
    if (this.isReported) return;
    this.isReported = true;
    const span = this.own?.span;
    contain('job', () => this.scope.answerBegan());
    contain('span', () => {
      if (span && errorType) markFailed(span, errorType);
      span?.end();
    });
  }

  end(errorType?: string): void {
    contain('job', () => this.scope.finish(undefined, errorType !== undefined));
    this.report(errorType);
    this.own = undefined;
    // A poller may go on in this frame, and its later calls are no children of this span.
    this.frame.trace = undefined;
  }

  private startSpan() {
    const { queue, headers = {} } = this.message;
    const carrier = Object.fromEntries(
      Object.entries(headers)
        .filter(([, value]) => typeof value === 'string' || value instanceof Buffer)
        .map(([name, value]) => [name.toLowerCase(), String(value)]),
    );
    const options = { kind: SPAN_KIND.consumer, attributes: () => this.deliveryAttributes() };
    return startRemoteChild(`process ${queue}`, options, carrier);
  }

  private deliveryAttributes(): Attributes {
    const { system, queue, id, delivery, limit, attributes } = this.message;
    return {
      'messaging.system': system,
      'messaging.operation.type': 'process',
      'messaging.operation.name': 'process',
      'messaging.destination.name': queue,
      'messaging.message.id': id,
      [ATTRIBUTE.mode]: settings().mode,
      [ATTRIBUTE.delivery]: delivery,
      [ATTRIBUTE.deliveryLimit]: limit,
      ...attributes,
    };
  }
}

function isOpenConsumer(span: Span | undefined): boolean {
  return span?.isRecording() === true && (span as { kind?: number }).kind === SPAN_KIND.consumer;
}
