// The MongoDB driver: every operation passes through `executeOperation`, from choosing a server to the answer.
// The driver's own retries show below that, as further commands. Early 6.x versions pass callbacks at both places.
import { isFailure } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import { currentFrame, type Frame, inFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { type Method, watch, wrap } from '../../wrap.js';
import { type Callback, callbackIn, Driver, withCallback } from '../carry-out.js';
import { connectionOf } from '../database/connection.js';
import { describeConnect } from '../database/request.js';
import { sendHeldReadsBefore } from '../held-reads.js';
import { beginOperation, type Operation, type OperationRequest } from '../operation.js';
import { endingOf, PUBLIC_FIELDS } from './ending.js';
import { databaseOf, describeOperation, type MongoClient, type MongoOperation } from './request.js';

type Class<Name extends string, This = object> = Record<Name, { prototype: Record<string, Method<This>> }>;

interface Call {
  readonly client: MongoClient;
  readonly request: OperationRequest;
  readonly signal?: AbortSignal | undefined;
}

/** A call that the driver is working on. */
interface Running {
  readonly call: Call;
  /** Its newest try, of which the driver's own retries make several. */
  latest: Operation;
  state: 'unsent' | 'sent' | 'failed';
}

/** The driver works in a frame that has this. What it starts there, such as a connect, is part of the same call. */
const RUNNING = Symbol('stormgauge.running');
type Inside = Frame & { [RUNNING]?: Running | undefined };
const runningNow = () => (currentFrame() as Inside)[RUNNING];

const driver = new Driver('mongodb', endingOf, PUBLIC_FIELDS);
const hostInstrumentation = new HostInstrumentation('mongodb');

export function patchExecute(exports: { executeOperation: Method }): void {
  wrap(exports, 'executeOperation', (execute) =>
    govern(execute, (_, args) => {
      const [client, operation] = args as [MongoClient, MongoOperation];
      const request = describeOperation(databaseOf(client), operation);
      return { client, request, signal: operation.options?.signal };
    }),
  );
}

export function patchClient({ MongoClient: { prototype } }: Class<'MongoClient', MongoClient>): void {
  wrap(prototype, 'connect', (connect) =>
    govern(connect, (client, args) => {
      if (args.length > 0 || client.topology?.isConnected()) return undefined;
      return { client, request: describeConnect('mongodb', databaseOf(client)) };
    }),
  );
  sendHeldReadsBefore(prototype, 'close');
}

function govern<This>(
  method: Method<This>,
  describe: (self: This, args: unknown[]) => Call | undefined,
): Method<This> {
  return function (...args) {
    const frame: Inside = currentFrame();
    const call = frame[RUNNING] ? undefined : contain('mongodb', () => describe(this, args));
    const operation = call && beginOperation(call.request, frame);
    if (!call || !operation) return method.apply(this, args);
    const running: Running = { call, latest: operation, state: 'unsent' };
    const inside: Inside = { ...frame, [RUNNING]: running };
    operation.trace();
    return driver.carryOut(operation, {
      callback: callbackIn(args),
      signal: call.signal,
      pool: call.client,
      send: (answer) => inFrame(inside, () => method.apply(this, withCallback(args, answer))),
      settled: (error) => {
        inside[RUNNING] = undefined;
        // The application may get another error than the failed command's: a bulk write wraps it, and the driver's retry
        // may find no server. A denial must repeat the error that the application got.
        if (running.state === 'failed') driver.keep(running.latest, error);
      },
    });
  };
}

export function patchServer({ Server: { prototype } }: Class<'Server'>): void {
  wrap(prototype, 'command', governCommand);
}

function governCommand(command: Method<object>): Method<object> {
  return function (...args) {
    const running = runningNow();
    if (!running) return command.apply(this, args);
    const callback = isClass(args.at(-1)) ? undefined : callbackIn(args);
    // The application has been told of a timeout while the driver looked for a server. A write must not follow that.
    if (running.state === 'unsent' && running.latest.isTimedOut) {
      const error = running.latest.tried.timeoutError();
      return callback ? callback(error) : Promise.reject(error);
    }
    const send = (answer?: Callback) => {
      if (!answer)
        return (command.apply(this, args) as Promise<unknown>).catch((error) => {
          endIfFailed(running, error);
          throw error;
        });
      const watched: Callback = (...results) => {
        if (results[0]) endIfFailed(running, results[0]);
        answer(...results);
      };
      return command.apply(this, withCallback(args, watched));
    };
    const retry = running.state === 'failed' ? contain('mongodb', () => beginRetry(running)) : undefined;
    running.state = 'sent';
    if (!retry) return send(callback);
    const { signal, client } = running.call;
    retry.trace();
    return driver.carryOut(retry, { callback, signal, pool: client, send });
  };
}

/** In the middle 6.x versions the last argument of a command may be the class of its response. */
function isClass(value: unknown): boolean {
  return (
    typeof value === 'function' && Object.getOwnPropertyDescriptor(value, 'prototype')?.writable === false
  );
}

function endIfFailed(running: Running, error: unknown): void {
  contain('mongodb', () => {
    if (!isFailure(endingOf(error).outcome)) return;
    running.state = 'failed';
    running.latest.tried.expectRepeat();
    driver.end(running.latest, error, running.call.signal);
  });
}

function beginRetry(running: Running): Operation | undefined {
  const { call, latest } = running;
  // The driver's own retry of a write is never stopped, since only its answer tells whether the first attempt was
  // applied.
  const exempt = call.request.exempt || call.request.write;
  const request = { ...call.request, exempt, markedAttempt: latest.tried.attempt + 1 };
  const retry = beginOperation(request, latest.frame);
  running.latest = retry ?? latest;
  return retry;
}

/** The application's own instrumentation starts its span here, and ours then gives way to it. */
export function patchConnection({ Connection: { prototype } }: Class<'Connection'>): void {
  watch('mongodb', prototype, 'command', () => {
    const hostSpan = hostInstrumentation.takeSpan();
    if (hostSpan) runningNow()?.latest.trace(hostSpan);
  });
}

export function patchSession({ ClientSession: { prototype } }: Class<'ClientSession'>): void {
  wrap(prototype, 'startTransaction', followStart);
  for (const name of ['commitTransaction', 'abortTransaction'])
    watch('mongodb', prototype, name, (session: object) => connectionOf(session).transactionEnded());
}

/** No transaction has begun if the driver throws. */
function followStart(startTransaction: Method<object>): Method<object> {
  return function (...args) {
    const result = startTransaction.apply(this, args);
    contain('mongodb', () => connectionOf(this).transactionBegan(currentFrame()));
    return result;
  };
}
