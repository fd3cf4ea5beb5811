// gRPC clients. Generated clients copy their methods as they load, so the hook is the function that they all call.
import { contain } from '../../faults.js';
import { companionOf } from '../../memo.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { watch, wrap } from '../../wrap.js';
import { sendHeldReadsBefore } from '../held-reads.js';
import { ChannelCall, callCarrying, type GrpcMethod, type ResolvingCall } from './channel-call.js';
import { type GrpcStatus, type Metadata, noteReads } from './status.js';

interface Channel {
  getTarget(): string;
  createCall(...args: unknown[]): ResolvingCall;
}

interface Interceptors {
  getInterceptingCall(
    chain: unknown,
    method: GrpcMethod,
    options: unknown,
    channel: Pick<Channel, 'createCall'>,
  ): unknown;
}

/** Where grpc-js makes its built-in retries. */
interface RetryingCall {
  readonly state: string;
  readonly attempts: number;
  initialMetadata: Metadata;
  startNewAttempt(): void;
  commitCall(index: number): void;
  reportStatus(status: GrpcStatus): void;
  readonly underlyingCalls: readonly unknown[];
}

export const hostInstrumentation = new HostInstrumentation('grpc');
const addressOfChannel = companionOf((channel: Channel) => addressOf(channel.getTarget()));

export function patchCalls(module: Interceptors): void {
  wrap(module, 'getInterceptingCall', (getInterceptingCall) => (chain, method, options, given) => {
    const channel = given as Channel;
    let hostSpan = hostInstrumentation.takeSpan();
    const createCall = (...args: unknown[]) => {
      const call = channel.createCall(...args);
      // An overriding channel, such as a pool of them, may make calls of another kind.
      if (typeof call.runDeadlineTimer === 'function')
        contain('grpc', () =>
          new ChannelCall(call, method, channel, addressOfChannel(channel), hostSpan).attach(),
        );
      // An interceptor that retries makes further calls, which that span does not describe.
      hostSpan = undefined;
      return call;
    };
    return getInterceptingCall(chain, method, options, { createCall });
  });
}

export function patchChannel({
  ChannelImplementation,
}: {
  ChannelImplementation: { prototype: object };
}): void {
  sendHeldReadsBefore(ChannelImplementation.prototype, 'close');
}

/** A call does not carry its method's options, so they are read as its client's class is made. */
export function patchDefinitions(module: object): void {
  watch('grpc', module, 'makeClientConstructor', (_, [service]) => noteReads(service));
  watch('grpc', module, 'loadPackageDefinition', (_, [all]) =>
    Object.values(all as object).forEach(noteReads),
  );
}

export function patchRetries({
  RetryingCall: { prototype },
}: Record<'RetryingCall', { prototype: RetryingCall }>) {
  watch('grpc', prototype, 'handleProcessedStatus', ({ state, initialMetadata }: RetryingCall, [status]) => {
    if (state === 'RETRY') callCarrying(initialMetadata)?.mayBeRetried(status as GrpcStatus);
  });
  const { startNewAttempt } = prototype;
  prototype.startNewAttempt = function () {
    const call =
      this.state === 'RETRY' ? contain('grpc', () => callCarrying(this.initialMetadata)) : undefined;
    if (!call || this.attempts <= call.attempts) return startNewAttempt.call(this);
    call.retry(this.initialMetadata, (next) => {
      if ('metadata' in next) {
        this.initialMetadata = next.metadata;
        return startNewAttempt.call(this);
      }
      // As when the library's own throttle refuses a retry.
      this.commitCall(this.underlyingCalls.length - 1);
      this.reportStatus(next.status);
    });
  };
}

const TARGET = /^(?:[a-z][a-z\d+.-]*:(?:\/\/[^/]*\/)?)?(?:\[([^\]]+)\]|([^:,]+))(?::(\d+))?/i;

/** Takes a channel's target: `dns:host:port`, `dns:///host`, `ipv4:a:1,b:2`, `unix:/path`. */
export function addressOf(target: string): { host: string; port: number } {
  if (target.startsWith('unix:')) return { host: target.replace(/^unix:(?:\/\/)?/, ''), port: 0 };
  const [, bracketed, name, port] = TARGET.exec(target) ?? [];
  return { host: bracketed ?? name ?? target, port: port ? Number(port) : 443 };
}
