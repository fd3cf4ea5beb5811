// The MongoDB driver: every operation passes through `executeOperation`, from choosing a server to the answer.
// The driver's own retries show below that, as further commands. Operations have no order among themselves.
import { isFailure } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import { currentFrame, type Frame, inFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { carryOut } from '../carry-out.js';
import { Connection, companionOf } from '../database/connection.js';
import { describeConnect, namingOf } from '../database/request.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import type { OutboundRequest } from '../request.js';
import { endingOf } from './ending.js';
import { databaseOf, describeOperation, type MongoClient, type MongoOperation, naming } from './request.js';

type Method<This = unknown> = (this: This, ...args: unknown[]) => Promise<unknown>;
type Execute = (client: MongoClient, operation: MongoOperation, ...rest: unknown[]) => Promise<unknown>;
type Class<Name extends string, Methods> = Record<Name, { prototype: Methods }>;

interface Call {
  readonly request: OutboundRequest;
  readonly naming: Naming;
  readonly signal?: AbortSignal | undefined;
}

/** A call that the driver is working on. */
interface Running extends Call {
  readonly frame: Frame;
  latest: Operation;
  hasFailed: boolean;
}

const hostInstrumentation = new HostInstrumentation('mongodb');
/** By the frame that the driver works in. What it starts there, such as a connect, is part of the same call. */
const running = new WeakMap<Frame, Running>();
const connectionOf = companionOf((_session: object) => new Connection());

hostInstrumentation.watch();

export function patchExecute(exports: { executeOperation: Execute }): void {
  const { executeOperation } = exports;
  // Before version 6 the driver passed callbacks, which are not followed.
  exports.executeOperation = (client, operation, ...rest) =>
    govern(
      () => executeOperation(client, operation, ...rest),
      () =>
        typeof rest[0] === 'function'
          ? undefined
          : {
              request: describeOperation(databaseOf(client), operation),
              naming: naming(operation),
              signal: operation.options.signal,
            },
    );
}

export function patchConnect({ MongoClient }: Class<'MongoClient', { connect: Method<MongoClient> }>): void {
  const { connect } = MongoClient.prototype;
  MongoClient.prototype.connect = function (...args) {
    return govern(
      () => connect.apply(this, args),
      () => {
        if (args.length > 0 || this.topology?.isConnected()) return undefined;
        const at = databaseOf(this);
        return { request: describeConnect(at), naming: namingOf('mongodb', at) };
      },
    );
  };
}

function govern(send: () => Promise<unknown>, describe: () => Call | undefined): Promise<unknown> {
  const frame = currentFrame();
  const call = running.has(frame) ? undefined : contain('mongodb', describe);
  const operation = call && beginOperation(call.request, frame);
  if (!call || !operation) return send();
  const inside = { ...frame };
  running.set(inside, { ...call, frame, latest: operation, hasFailed: false });
  return attempt(
    call,
    operation,
    () => inFrame(inside, send),
    () => running.delete(inside),
  );
}

function attempt(call: Call, operation: Operation, send: () => unknown, settled?: () => void) {
  const { signal } = call;
  operation.trace(undefined, call.naming);
  const steps = {
    hook: 'mongodb',
    endingOf: (error: unknown) => endingOf(error, signal),
    send,
    settled,
    signal,
  };
  return carryOut(operation, undefined, steps) as Promise<unknown>;
}

export function patchServer({ Server }: Class<'Server', { command: Method }>): void {
  const { command } = Server.prototype;
  Server.prototype.command = function (...args) {
    const call = running.get(currentFrame());
    if (!call || args.some((each) => typeof each === 'function')) return command.apply(this, args);
    const send = () =>
      command.apply(this, args).catch((error) => {
        contain('mongodb', () => endIfFailed(call, error));
        throw error;
      });
    const retry = call.hasFailed ? contain('mongodb', () => beginRetry(call)) : undefined;
    return retry ? attempt(call, retry, send) : send();
  };
}

function endIfFailed(call: Running, error: unknown): void {
  const ending = endingOf(error, call.signal);
  call.hasFailed = isFailure(ending.outcome);
  if (!call.hasFailed) return;
  call.latest.tried.expectRepeat();
  call.latest.end(() => ending);
}

function beginRetry(call: Running): Operation | undefined {
  const { request, frame, latest } = call;
  // Only the driver's own retry of a write tells whether the first attempt was applied, so it is never stopped.
  const exempt = request.exempt || request.write;
  const retry = beginOperation({ ...request, exempt, markedAttempt: latest.tried.attempt + 1 }, frame);
  call.hasFailed = false;
  call.latest = retry ?? latest;
  return retry;
}

/** The application's own instrumentation starts its span here, and ours then gives way to it. */
export function patchConnection({ Connection }: Class<'Connection', { command: Method }>): void {
  const { command } = Connection.prototype;
  Connection.prototype.command = function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const call = hostSpan && running.get(currentFrame());
    call?.latest.trace(hostSpan, call.naming);
    return command.apply(this, args);
  };
}

export function patchSession({
  ClientSession,
}: Class<'ClientSession', Record<string, Method<object>>>): void {
  const { prototype } = ClientSession;
  for (const name of ['startTransaction', 'commitTransaction', 'abortTransaction']) {
    const method = prototype[name] as Method<object>;
    prototype[name] = function (...args) {
      const result = method.apply(this, args);
      contain('mongodb', () => {
        if (name === 'startTransaction') connectionOf(this).transactionBegan(currentFrame());
        else connectionOf(this).transactionEnded();
      });
      return result;
    };
  }
}
