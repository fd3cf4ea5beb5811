/** The callees of the recorded cases. */
import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

/** What a case is given, in the process of its caller or of its callee. */
export interface Kit {
  instance: number;
  ports: number[];
  random(): number;
  /** Libraries are loaded through this, after the instrumentation is on. */
  require: NodeJS.Require;
  /** Every HTTP, RPC or database request started inside is an attempt of one call, or of the call with this id. */
  call<T>(work: () => Promise<T>, id?: string): Promise<T>;
  /** The active server span is an attempt of this call. */
  served(call: string): void;
  atEnd(close: () => Promise<unknown>): void;
}

export interface Listening {
  port: number;
  close?(): Promise<void>;
}

export async function listen({ require }: Kit, handle: RequestListener): Promise<Listening> {
  const server = require('node:http').createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { port: server.address().port };
}

type Answer = [status: number, body?: object, headers?: Record<string, string>];

/** `answer` gets a random number from 0 to 1. */
export function httpMock(answer: (luck: number, kit: Kit) => Answer) {
  return (kit: Kit) =>
    listen(kit, async (request, response) => {
      await once(request.resume(), 'end');
      await sleep(2 + kit.random() * 10);
      const [status, body = {}, headers] = answer(kit.random(), kit);
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify(body));
    });
}

const text = { serialize: (value: string) => Buffer.from(value), deserialize: String };
export const STOCK_SERVICE = {
  Get: {
    path: '/shop.Stock/Get',
    requestStream: false,
    responseStream: false,
    requestSerialize: text.serialize,
    requestDeserialize: text.deserialize,
    responseSerialize: text.serialize,
    responseDeserialize: text.deserialize,
  },
};

export function grpcMock(
  answer: (luck: number, request: string, kit: Kit) => { code: number; afterMs: number },
) {
  return async (kit: Kit): Promise<Listening> => {
    const grpc = kit.require('@grpc/grpc-js');
    const server = new grpc.Server();
    server.addService(STOCK_SERVICE, {
      Get({ request }, reply) {
        const { code, afterMs } = answer(kit.random(), request, kit);
        setTimeout(() => reply(code ? { code, details: 'no stock data' } : null, 'ok'), afterMs);
      },
    });
    return new Promise((resolve) =>
      server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) =>
        resolve({ port }),
      ),
    );
  };
}

export function grpcClient({ require, ports }: Kit, options = {}) {
  const grpc = require('@grpc/grpc-js');
  const Stock = grpc.makeClientConstructor(STOCK_SERVICE, 'Stock');
  const client = new Stock(`127.0.0.1:${ports[0]}`, grpc.credentials.createInsecure(), options);
  return (request: string, callOptions = {}) =>
    new Promise((resolve, reject) =>
      client.Get(request, callOptions, (error, value) => (error ? reject(error) : resolve(value))),
    );
}
