// One call on a gRPC channel, below the application's interceptors, with each attempt that grpc-js makes of it.
import type { Span } from '@opentelemetry/api';
import { isFailure, SUCCESS } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import { currentFrame, inFrame } from '../../frame.js';
import { setImmediate } from '../../real-timers.js';
import { sizeOfHeaders, withinHeaderLimits } from '../../telemetry/header-room.js';
import { inHostContext, registered } from '../../telemetry/host.js';
import { noteHeld } from '../held-reads.js';
import { Operation, type OperationRequest } from '../operation.js';
import { frameOfHandshake } from '../reconnects.js';
import { beginTry } from '../try.js';
import { digestOf, headerTraits, lastingHeaders } from '../variant.js';
import { grpcFailures, replayFor } from './replay.js';
import {
  CODE,
  type GrpcStatus,
  isRead,
  type Metadata,
  nameOfCode,
  outcomeOf,
  spanOfMethod,
  statusAttributes,
} from './status.js';

interface Listener {
  onReceiveMetadata(metadata: Metadata): void;
  onReceiveMessage(message: Buffer): void;
  onReceiveStatus(status: GrpcStatus): void;
}

/** What a channel of grpc-js makes for each call. */
export interface ResolvingCall {
  readonly ended: boolean;
  deadline: Date | number;
  runDeadlineTimer(): void;
  start(metadata: Metadata, listener: Listener): void;
  sendMessageWithContext(context: unknown, message: Buffer): void;
  addStatusWatcher(watcher: (status: GrpcStatus) => void): void;
  cancelWithStatus(code: number, details: string): void;
}

export interface GrpcMethod {
  readonly path: string;
  readonly requestStream: boolean;
  readonly responseStream: boolean;
}

/** A key in the options of a call's metadata, which is the one object that every clone on the way down shares. */
const CALL = Symbol('stormgauge.call');

export function callCarrying(metadata: Metadata): ChannelCall | undefined {
  return (metadata.getOptions() as { [CALL]?: ChannelCall })[CALL];
}

/** grpc-js has ended a held call by itself, at its deadline or because it was cancelled. */
class Ended extends Error {
  readonly code: string;

  constructor(readonly status: GrpcStatus) {
    super(status.details);
    this.code = nameOfCode(status.code);
  }
}

export class ChannelCall {
  /** As grpc-js counts them: a transparent retry, which no server saw, is not one. */
  attempts = 1;
  private readonly frame = currentFrame();
  private readonly hostContext = registered()?.context?.active();
  private operation: Operation | undefined;
  private lastStatus: GrpcStatus | undefined;
  /** What grpc-js is about to report, in place of a built-in retry that was denied. */
  private deniedStatus: GrpcStatus | undefined;
  private hasMessage = false;

  constructor(
    private readonly call: ResolvingCall,
    private readonly method: GrpcMethod,
    private readonly channel: object,
    private readonly address: { readonly host: string; readonly port: number },
    private readonly hostSpan: Span | undefined,
  ) {}

  /**
   * Wraps the call's `start`. A call with a single request is decided only when that message comes, a moment later,
   * since the message tells whether it is a repeat.
   */
  attach(): void {
    const { call, method } = this;
    const { start, sendMessageWithContext } = call;
    let decide: ((message?: Buffer) => void) | undefined;
    const send: ResolvingCall['sendMessageWithContext'] = (context, message) => {
      decide?.(message);
      sendMessageWithContext.call(call, context, message);
    };
    const defer: ResolvingCall['start'] = (metadata, listener) => {
      // An interceptor may start a call that was cancelled in the meantime.
      if (call.ended) return start.call(call, metadata, listener);
      decide = (message) => {
        decide = undefined;
        const begun = contain('grpc', () => this.begin(metadata, message));
        const { operation } = this;
        const proceed = (error?: Error) => {
          if (error) this.failUnsent(error, metadata, listener);
          else start.call(call, begun ?? metadata, this.listenerFor(listener));
        };
        if (operation?.tried.isHeld) this.hold(operation, proceed);
        else proceed(operation?.tried.denial);
      };
      if (method.requestStream) return decide();
      call.sendMessageWithContext = send;
      process.nextTick(() => decide?.());
    };
    call.start = defer;
  }

  /** An attempt has ended, and the call has a retry policy, so grpc-js may make another. */
  mayBeRetried(status: GrpcStatus): void {
    this.operation?.tried.expectRepeat();
    this.attemptEnded(status);
  }

  private attemptEnded(status: GrpcStatus): void {
    const { code, details, metadata } = status;
    const { operation, lastStatus } = this;
    this.lastStatus = status;
    // A built-in retry's status is reported again when the call ends.
    if (!operation || lastStatus) return;
    if (code !== 0 && !this.hasMessage && !operation.tried.deniedFor)
      contain('replay', () => {
        // A client may also retry a status that is no failure of the dependency, such as ABORTED.
        const keep = isFailure(outcomeOf(status)) ? 'keep' : 'keepForCall';
        grpcFailures[keep](operation.tried, { code, details, metadata: metadata?.clone() ?? null });
      });
    const ending = contain('outcome', () => ({
      // grpc-js closes a stream that the application has finished with by cancelling it.
      outcome: code === CODE.cancelled && operation.request.exempt ? SUCCESS : outcomeOf(status),
      errorType: code === 0 || code === CODE.cancelled ? undefined : nameOfCode(code),
      attributes: statusAttributes(code),
    }));
    operation.end(ending);
  }

  /** grpc-js is about to retry. `proceed` gets the metadata to send or the status to stop with, now or after a hold. */
  retry(metadata: Metadata, proceed: (next: { metadata: Metadata } | { status: GrpcStatus }) => void): void {
    const { operation: previous, lastStatus, frame } = this;
    this.attempts++;
    const tried = previous && lastStatus && contain('grpc', () => previous.tried.repeat());
    if (!tried) {
      proceed({ metadata });
      return;
    }
    const operation = new Operation(tried, previous.request, frame);
    this.operation = operation;
    this.lastStatus = undefined;
    // The application's instrumentation has one span for all the attempts.
    if (!this.hostSpan) this.trace(operation);
    const go = (error?: Error) => {
      if (error instanceof Ended) return;
      const sent = error
        ? undefined
        : (contain('grpc', () => this.withHeaders(metadata, metadata.getMap(), operation)) ?? metadata);
      if (sent) return proceed({ metadata: sent });
      this.deniedStatus = this.statusFor(error, metadata) ?? lastStatus;
      proceed({ status: this.deniedStatus });
    };
    if (tried.isHeld) this.hold(operation, go);
    else go(tried.denial);
  }

  private hold(operation: Operation, proceed: (error?: Error) => void): void {
    const answered = noteHeld(this.channel, operation.tried);
    operation.whenReleased(proceed);
    // A call that is not running tells no listener of its deadline or its cancellation.
    this.call.addStatusWatcher((status) => {
      operation.abandon(new Ended(status));
      answered();
    });
  }

  private begin(metadata: Metadata, message: Buffer | undefined): Metadata | undefined {
    const { path, requestStream, responseStream } = this.method;
    const { host, port } = this.address;
    // The application may reuse its metadata for another call while this one runs.
    const given = metadata.getMap();
    const request: OperationRequest = {
      host,
      port,
      path,
      route: path,
      identity: message || responseStream ? `${host}:${port}${path}` : undefined,
      // A stream that has brought a message has done its work, and opening it again is a new call.
      variant: () =>
        responseStream && this.hasMessage
          ? undefined
          : digestOf([message, lastingHeaders(Object.entries(given))]),
      bytes: () => message?.length ?? 0,
      // A message's first field often names its tenant, so its first bytes count as a trait.
      traits: () => ({
        ...headerTraits(Object.entries(given)),
        message: message?.toString('base64', 0, 12),
        $unread: (message?.length ?? 0) > 12,
      }),
      write: !isRead(path),
      exempt: requestStream || responseStream,
      span: () => spanOfMethod(path),
    };
    const tried = beginTry(request, responseStream ? frameOfHandshake(this.frame) : this.frame);
    const operation = tried && new Operation(tried, request, this.frame);
    this.operation = operation;
    if (!operation) return undefined;
    this.trace(operation);
    if (operation.tried.deniedFor) return undefined;

    const deadline = Date.now() + operation.tried.timeoutMs;
    if (deadline < Number(this.call.deadline)) {
      // As grpc-js applies a service config's timeout. It then sends grpc-timeout and ends the call by itself.
      this.call.deadline = deadline;
      this.call.runDeadlineTimer();
    }
    const sent = this.withHeaders(metadata, given, operation);
    sent.setOptions({ ...sent.getOptions(), [CALL]: this });
    return sent;
  }

  private trace(operation: Operation): void {
    inHostContext(this.hostContext, () => operation.trace(this.hostSpan));
  }

  /** `given` is `metadata.getMap()`. */
  private withHeaders(metadata: Metadata, given: object, operation: Operation): Metadata {
    const copy = metadata.clone();
    const bytes = this.method.path.length + sizeOfHeaders(Object.entries(given));
    const signals = operation.tried.headers && withinHeaderLimits(operation.tried.headers, bytes);
    const traced = operation.traceHeaders(bytes, (name) => metadata.get(name)[0]?.toString());
    for (const added of [traced, signals]) for (const name in added) copy.set(name, added[name] as string);
    return copy;
  }

  private listenerFor(listener: Listener): Listener {
    const { operation, frame } = this;
    if (!operation) return listener;
    // A shared connection may call back in the frame of whoever opened it.
    return {
      onReceiveMetadata: (metadata) => inFrame(frame, () => listener.onReceiveMetadata(metadata)),
      onReceiveMessage: (message) => {
        this.hasMessage = true;
        inFrame(frame, () => listener.onReceiveMessage(message));
      },
      onReceiveStatus: (status) => {
        this.attemptEnded(status);
        inFrame(frame, () => listener.onReceiveStatus(this.deniedStatus ?? status));
      },
    };
  }

  /** Undefined if the `timeout` setting ended a hold. */
  private statusFor(error: Error | undefined, like: Metadata): GrpcStatus | undefined {
    if (error instanceof Ended) return error.status;
    const tried = this.operation?.tried;
    const denial = tried?.denial;
    return denial && contain('replay', () => replayFor(tried, denial, emptyLike(like)));
  }

  private failUnsent(error: Error, like: Metadata, listener: Listener): void {
    const status = this.statusFor(error, like) ?? {
      code: CODE.deadlineExceeded,
      details: error.message,
      metadata: emptyLike(like),
    };
    // The call has no listener yet, so this only frees its timer and its place on the channel.
    this.call.cancelWithStatus(status.code, status.details);
    setImmediate(() => listener.onReceiveStatus(status));
  }
}

function emptyLike(metadata: Metadata): Metadata {
  return new (metadata.constructor as new () => Metadata)();
}
