// The MongoDB driver: every operation passes through `executeOperation`, from choosing a server to the answer.
// The driver's own retries show below that, as further commands. Early 6.x versions pass callbacks at both places.
import { isFailure } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import { currentFrame, type Frame, inFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { wrap } from '../../wrap.js';
import { afterHeldReads, type Callback, callbackIn, Driver } from '../carry-out.js';
import { Connection, companionOf } from '../database/connection.js';
import { describeConnect, namingOf } from '../database/request.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import type { OutboundRequest } from '../request.js';
import { endingOf, PUBLIC_FIELDS } from './ending.js';
import { databaseOf, describeOperation, type MongoClient, type MongoOperation, naming } from './request.js';

type Method<This = unknown> = (this: This, ...args: unknown[]) => unknown;
type Class<Name extends string, This = object> = Record<Name, { prototype: Record<string, Method<This>> }>;

interface Call {
  readonly client: MongoClient;
  readonly request: OutboundRequest;
  readonly naming: Naming;
  readonly signal?: AbortSignal | undefined;
}

/** A call that the driver is working on. */
interface Running {
  readonly call: Call;
  readonly frame: Frame;
  latest: Operation;
  state: 'unsent' | 'sent' | 'failed';
}

/** The driver works in a frame that has this. What it starts there, such as a connect, is part of the same call. */
const RUNNING = Symbol('stormgauge.running');
type Inside = Frame & { [RUNNING]?: Running | undefined };
const runningNow = () => (currentFrame() as Inside)[RUNNING];

const driver = new Driver('mongodb', endingOf, PUBLIC_FIELDS);
const hostInstrumentation = new HostInstrumentation('mongodb');
hostInstrumentation.watch();
const connectionOf = companionOf((_session: object) => new Connection());

export function patchExecute(exports: { executeOperation: Method }): void {
  wrap(exports, 'executeOperation', (execute) =>
    govern(execute, (_, args) => {
      const [client, operation] = args as [MongoClient, MongoOperation];
      const request = describeOperation(databaseOf(client), operation);
      return { client, request, naming: naming(operation), signal: operation.options?.signal };
    }),
  );
}

export function patchClient({ MongoClient: { prototype } }: Class<'MongoClient', MongoClient>): void {
  wrap(prototype, 'connect', (connect) =>
    govern(connect, (client, args) => {
      if (args.length > 0 || client.topology?.isConnected()) return undefined;
      const at = databaseOf(client);
      return { client, request: describeConnect(at), naming: namingOf('mongodb', at) };
    }),
  );
  wrap(
    prototype,
    'close',
    (close) =>
      function (...args) {
        return afterHeldReads(this, () => close.apply(this, args));
      },
  );
}

function govern<This>(
  method: Method<This>,
  describe: (self: This, args: unknown[]) => Call | undefined,
): Method<This> {
  return function (...args) {
    const frame = currentFrame();
    const call = runningNow() ? undefined : contain('mongodb', () => describe(this, args));
    const operation = call && beginOperation(call.request, frame);
    if (!call || !operation) return method.apply(this, args);
    const running: Running = { call, frame, latest: operation, state: 'unsent' };
    const inside: Inside = { ...frame, [RUNNING]: running };
    const { callback, withCallback } = callbackIn(args);
    operation.trace(undefined, call.naming);
    return driver.carryOut(operation, {
      callback,
      signal: call.signal,
      pool: call.client,
      send: (answer) => inFrame(inside, () => method.apply(this, withCallback(answer))),
      settled: (error) => {
        inside[RUNNING] = undefined;
        // A bulk write wraps its command's error, and a retry may find no server.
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
    const { callback, withCallback } = callbackIn(isClass(args.at(-1)) ? [] : args);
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
      return command.apply(this, withCallback(watched));
    };
    const retry = running.state === 'failed' ? contain('mongodb', () => beginRetry(running)) : undefined;
    running.state = 'sent';
    if (!retry) return send(callback);
    const { naming, signal, client } = running.call;
    retry.trace(undefined, naming);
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
  const { call, frame, latest } = running;
  // The driver's own retry of a write is never stopped, since only its answer tells whether the first attempt was
  // applied.
  const exempt = call.request.exempt || call.request.write;
  const retry = beginOperation({ ...call.request, exempt, markedAttempt: latest.tried.attempt + 1 }, frame);
  running.latest = retry ?? latest;
  return retry;
}

/** The application's own instrumentation starts its span here, and ours then gives way to it. */
export function patchConnection({ Connection: { prototype } }: Class<'Connection'>): void {
  wrap(
    prototype,
    'command',
    (command) =>
      function (...args) {
        const hostSpan = hostInstrumentation.takeSpan();
        const running = hostSpan && runningNow();
        running?.latest.trace(hostSpan, running.call.naming);
        return command.apply(this, args);
      },
  );
}

export function patchSession({ ClientSession: { prototype } }: Class<'ClientSession'>): void {
  for (const name of ['startTransaction', 'commitTransaction', 'abortTransaction'])
    wrap(
      prototype,
      name,
      (method) =>
        function (...args) {
          const result = method.apply(this, args);
          contain('mongodb', () => {
            if (name === 'startTransaction') connectionOf(this).transactionBegan(currentFrame());
            else connectionOf(this).transactionEnded();
          });
          return result;
        },
    );
}
