// One HTTP request while it is served, whichever of Node's interfaces delivered it.
import type { EventEmitter } from 'node:events';
import type { Server } from 'node:net';
import { outcomeOfStatus } from '../../../policy/classification.js';
import { PROBLEM_TYPE, problemOf } from '../../../policy/inbound/refusal.js';
import { CANCELLED } from '../../../policy/outcome.js';
import { beforeCall, overrideOn } from '../../before-call.js';
import { contain } from '../../faults.js';
import { type Frame, inFrame } from '../../frame.js';
import { hostSpan, inHostContext, isHostContext } from '../../telemetry/host.js';
import { type Arrival, arrive } from '../arrival.js';
import { type Head, ServerSpan } from './span.js';

/** Whose span the request has. An instrumentation that loaded before the agent makes its span after our hook. */
export type Tracing = 'ours' | 'host' | 'host-to-come';

type Answer = (status: number, headers: Record<string, string>, body: string) => void;

const NO_HEADERS = () => undefined;

export class Served {
  /** The agent has answered, and the application is not to see the request. */
  isRefused = false;
  private span: ServerSpan | undefined;
  private readonly frame: Frame;

  /** Undefined means that the request is to go ahead untouched. */
  static open(server: Server, head: Head, tracing: Tracing): Served | undefined {
    const { headers, method = 'GET', url: path = '/' } = head;
    const arrival = arrive({
      method,
      path,
      header: (name) => headers[name]?.toString(),
      peer: () => head.socket?.remoteAddress,
      connection: head.httpVersion === '2.0' ? undefined : head.socket,
    });
    return arrival && new Served(server, head, arrival, tracing);
  }

  private constructor(
    server: Server,
    private readonly head: Head,
    private readonly arrival: Arrival,
    tracing: Tracing,
  ) {
    if (tracing === 'ours') this.span = ServerSpan.start(head, arrival);
    else if (tracing === 'host') this.borrowSpan();
    else if (!arrival.refusal) server.prependOnceListener('request', () => this.borrowSpan());
    this.frame = { scope: arrival.scope, trace: this.span?.context };
  }

  within<T>(work: () => T): T {
    const { frame } = this;
    return inFrame(frame, isHostContext(frame.trace) ? () => inHostContext(frame.trace, work) : work);
  }

  /** A body's events come from the parser, outside the handler's asynchronous context. */
  keepFrame(body: EventEmitter): void {
    if (this.head.method === 'GET' || this.head.method === 'HEAD') return;
    const { emit } = body;
    const served = this;
    overrideOn(body, 'emit', function (this: EventEmitter, ...args: Parameters<typeof emit>) {
      return served.within(() => emit.apply(this, args));
    });
  }

  refuseIfDue(answer: Answer): void {
    const { refusal } = this.arrival;
    if (!refusal) return;
    answer(refusal.status, { 'content-type': PROBLEM_TYPE, ...refusal.headers }, problemOf(refusal));
    this.isRefused = true;
  }

  /** The answer is about to begin. Gives whether it should tell the caller not to retry. */
  answering(status: number): boolean {
    this.arrival.scope.answerBegan();
    return (status >= 500 || status === 429) && this.arrival.shouldSayNoRetry();
  }

  answered(status: number): void {
    this.span?.end(this.head, status, false);
    this.arrival.end(outcomeOfStatus(status, NO_HEADERS, Date.now));
  }

  /** The caller has left. `status` is that of an answer which had begun. */
  abandoned(status: number | undefined, answer: { end: unknown; statusCode?: number }): void {
    this.span?.end(this.head, status, true);
    // Once the handler ends its answer, even to a caller that has left, anything further is background work. Its
    // status still shows whether the service can do without the calls that failed.
    beforeCall('http-server', answer, 'end', () => {
      const { statusCode } = answer;
      if (statusCode === undefined) this.arrival.scope.finish();
      else this.arrival.finish(outcomeOfStatus(statusCode, NO_HEADERS, Date.now));
    });
    this.arrival.end(CANCELLED);
  }

  private borrowSpan(): void {
    this.span = contain('span', () => ServerSpan.borrow(hostSpan(), this.arrival));
  }
}
