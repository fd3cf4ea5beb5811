// gRPC servers. Each call arrives as an HTTP request does: it opens a scope, may be refused, and may say not to retry.
import type { EventEmitter } from 'node:events';
import type { Span as HostSpan } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import { HEADER } from '../../conventions/headers.js';
import type { Refusal } from '../../policy/inbound/refusal.js';
import { CANCELLED, isFailure, type Outcome } from '../../policy/outcome.js';
import { contain } from '../faults.js';
import { inFrame } from '../frame.js';
import { hostInstrumentation } from '../outbound/grpc/install.js';
import {
  CODE,
  type GrpcStatus,
  type Metadata,
  nameOfCode,
  outcomeOf,
  PUSHBACK,
  spanOfMethod,
  statusAttributes,
} from '../outbound/grpc/status.js';
import { SPAN_KIND } from '../telemetry/api.js';
import { hostTakesSpans, inHostContext } from '../telemetry/host.js';
import { type AnySpan, followHostSpan, markFailed, sdk, startRemoteChild } from '../telemetry/tracing.js';
import { type Arrival, arrive } from './arrival.js';

interface ServerCall extends EventEmitter {
  readonly metadata: Metadata;
  /** The transport's side of the call, through which every status leaves. */
  readonly call: { sendStatus(status: GrpcStatus): void };
  getDeadline(): Date | number;
  getPeer(): string;
}

type Handler = (call: ServerCall, answer?: (error: GrpcStatus) => void) => unknown;

interface Server {
  register(path: string, handler: Handler, serialize: unknown, deserialize: unknown, type: string): boolean;
}

export function patchServer({ Server }: { Server: { prototype: Server } }): void {
  const { register } = Server.prototype;
  Server.prototype.register = function (path, handler, serialize, deserialize, type) {
    return register.call(this, path, govern(path, type === 'unary', handler), serialize, deserialize, type);
  };
}

function govern(path: string, isUnary: boolean, handler: Handler): Handler {
  return function (this: unknown, ...args) {
    const [call, answer] = args;
    const hostSpan = hostInstrumentation.takeSpan();
    const served = contain('grpc-server', () => open(path, isUnary, call, hostSpan));
    if (!served) return handler.apply(this, args);
    if (served.refusal) return answer ? answer(served.refusal) : call.emit('error', served.refusal);
    return served.within(() => handler.apply(this, args));
  };
}

function open(path: string, isUnary: boolean, call: ServerCall, hostSpan: HostSpan | undefined) {
  const arrival = arrive({
    method: 'POST',
    path,
    header: (name) => call.metadata.get(name)[0]?.toString(),
    peer: () => call.getPeer().replace(/:\d+$/, ''),
    timeoutMs: Number(call.getDeadline()) - Date.now(),
  });
  if (!arrival) return undefined;
  const isBorrowed = hostSpan && hostTakesSpans();
  const own = isBorrowed ? undefined : contain('span', () => startServerSpan(path, call.metadata));
  followHostSpan(own?.span, hostSpan);
  if (arrival.attributes) (own?.span ?? hostSpan)?.setAttributes(arrival.attributes);
  const frame = { scope: arrival.scope, trace: own?.context };
  const within = <T>(work: () => T) => inFrame(frame, () => inHostContext(own?.context, work));
  watchEnd(call, arrival, own?.span);
  if (!isUnary) {
    // A stream's events are emitted in the async context of its connection, so the call's own frame is restored.
    const { emit } = call;
    const emitWithin: typeof emit = (...args) => within(() => emit.apply(call, args));
    call.emit = emitWithin;
  }
  return { within, refusal: arrival.refusal && statusOf(arrival.refusal, call.metadata) };
}

function startServerSpan(path: string, metadata: Metadata) {
  if (!sdk()) return undefined;
  const { name, attributes } = spanOfMethod(path);
  return startRemoteChild(name, { kind: SPAN_KIND.server, attributes }, metadata.getMap());
}

function watchEnd(call: ServerCall, arrival: Arrival, span: AnySpan | undefined): void {
  const transport = call.call;
  const { sendStatus } = transport;
  let isEnded = false;
  const end = (code: number, outcome: Outcome) => {
    // After its caller has left, the handler's own ending still closes the scope.
    arrival.end(outcome);
    if (isEnded) return;
    isEnded = true;
    if (span && outcome.kind === 'cancelled') span.setAttribute(ATTRIBUTE.abandoned, true);
    if (span && isFailure(outcome)) markFailed(span, nameOfCode(code));
    span?.setAttributes(statusAttributes(code)).end();
  };

  const send = (status: GrpcStatus) => {
    const sent = contain('grpc-server', () => {
      // The transport sends this one by itself when the caller's time is up, while the handler works on.
      const isLate = status.code === CODE.deadlineExceeded && Number(call.getDeadline()) - Date.now() <= 1;
      const outcome = isLate && !isEnded ? CANCELLED : outcomeOf(status);
      const isFinal =
        isFailure(outcome) && !status.metadata?.get(PUSHBACK).length && arrival.shouldSayNoRetry();
      end(status.code, outcome);
      return isFinal ? { ...status, metadata: withPushback(status.metadata, call.metadata, '-1') } : status;
    });
    sendStatus.call(transport, sent ?? status);
  };
  transport.sendStatus = send;
  // This comes after every call, also one that was answered.
  call.once('cancelled', () => contain('grpc-server', () => isEnded || end(CODE.cancelled, CANCELLED)));
}

function withPushback(trailers: Metadata | null | undefined, like: Metadata, value: string): Metadata {
  const metadata = trailers?.clone() ?? new (like.constructor as new () => Metadata)();
  metadata.set(PUSHBACK, value);
  return metadata;
}

function statusOf({ reason, status, headers = {} }: Refusal, like: Metadata): GrpcStatus {
  const code =
    reason === 'deadline-passed'
      ? CODE.deadlineExceeded
      : status === 429
        ? CODE.resourceExhausted
        : CODE.unavailable;
  const waitMs = Number(headers['retry-after-ms'] ?? Number(headers['retry-after']) * 1000);
  const pushbackMs = headers[HEADER.shouldRetry] === 'false' ? -1 : Math.round(waitMs);
  return {
    code,
    details: `stormgauge refused the call (${reason}).`,
    metadata: Number.isNaN(pushbackMs) ? null : withPushback(null, like, String(pushbackMs)),
  };
}
