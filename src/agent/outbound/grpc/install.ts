// gRPC clients. Generated clients copy their methods as they load, so the hook is the function that they all call.
import { disguise } from '../../before-call.js';
import { contain } from '../../faults.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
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
  handleProcessedStatus(status: GrpcStatus, ...rest: unknown[]): void;
  commitCall(index: number): void;
  reportStatus(status: GrpcStatus): void;
  readonly underlyingCalls: readonly unknown[];
}

export const hostInstrumentation = new HostInstrumentation('grpc');

hostInstrumentation.watch();

export function patchCalls(module: Interceptors): void {
  const { getInterceptingCall } = module;
  module.getInterceptingCall = (chain, method, options, given) => {
    const channel = given as Channel;
    let hostSpan = hostInstrumentation.takeSpan();
    const createCall = (...args: unknown[]) => {
      const call = channel.createCall(...args);
      // An overriding channel, such as a pool of them, may make calls of another kind.
      if (typeof call.runDeadlineTimer === 'function')
        contain('grpc', () =>
          new ChannelCall(call, method, addressOf(channel.getTarget()), hostSpan).attach(),
        );
      // An interceptor that retries makes further calls, which that span does not describe.
      hostSpan = undefined;
      return call;
    };
    return getInterceptingCall(chain, method, options, { createCall });
  };
  disguise(module.getInterceptingCall, getInterceptingCall);
}

type Define = (definition: object, ...rest: unknown[]) => unknown;

/** A call does not carry its method's options, so they are read as its client's class is made. */
export function patchDefinitions(
  module: Record<'makeClientConstructor' | 'loadPackageDefinition', Define>,
): void {
  const watch = (name: keyof typeof module, servicesOf: (definition: object) => unknown[]) => {
    const original = module[name];
    const watched: Define = (definition, ...rest) => {
      contain('grpc', () => servicesOf(definition).forEach(noteReads));
      return original(definition, ...rest);
    };
    module[name] = disguise(watched, original);
  };
  watch('makeClientConstructor', (service) => [service]);
  watch('loadPackageDefinition', Object.values);
}

export function patchRetries({
  RetryingCall: { prototype },
}: {
  RetryingCall: { prototype: RetryingCall };
}): void {
  const { handleProcessedStatus, startNewAttempt } = prototype;
  prototype.handleProcessedStatus = function (status, ...rest) {
    if (this.state === 'RETRY') contain('grpc', () => callCarrying(this.initialMetadata)?.mayRetry(status));
    handleProcessedStatus.call(this, status, ...rest);
  };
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
