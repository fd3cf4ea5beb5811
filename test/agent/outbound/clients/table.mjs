// Every supported client, set up as its users would. Each row takes its server's port and gives three calls:
// `good` succeeds, `wrong` is refused by a healthy server, and `retried` makes up to four attempts.
import { once } from 'node:events';
import { get } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { credentials, makeGenericClientConstructor } from '@grpc/grpc-js';
import axios from 'axios';
import axiosRetry from 'axios-retry';
import got from 'got';
import { Redis } from 'ioredis';
import ky from 'ky';
import OpenAI from 'openai';
import pRetry from 'p-retry';
import { Client, Pool } from 'pg';
import * as undici from 'undici';
import { BUILT_IN_RETRIES, STOCK } from './stock-service.cjs';

const loop = (call) => pRetry(call, { retries: 3, minTimeout: 1, shouldRetry: () => true });
const QUICK = { maxRetries: 3, minTimeout: 1 };
const origin = (port) => `http://127.0.0.1:${port}`;

/** A row for an HTTP client. `send(url, body)` gives the answer's text, or throws for an error status. */
const http =
  (send, retry = (call) => call()) =>
  (port) => ({
    good: async () => [await send(`${origin(port)}/item?id=1`), await send(`${origin(port)}/item`, 'péché')],
    wrong: () => send(`${origin(port)}/missing`),
    retried: () => retry(() => send(`${origin(port)}/item?id=2`)),
  });

function accept(status, body) {
  if (status >= 400) throw new Error(`${status} ${body}`);
  return body;
}

const viaFetch = (fetch, dispatcher) => async (url, body) => {
  const response = await fetch(url, { dispatcher, body, method: body ? 'POST' : 'GET' });
  return accept(response.status, await response.text());
};

const viaUndici = (dispatcher) => async (url, body) => {
  const method = body ? 'POST' : 'GET';
  const response = await undici.request(url, { dispatcher, method, body, headers: { accept: 'text/plain' } });
  return accept(response.statusCode, await response.body.text());
};

const viaConnection = (connection) => async (url, body) => {
  const { pathname, search } = new URL(url);
  const response = await connection.request({
    path: pathname + search,
    method: body ? 'POST' : 'GET',
    headers: ['accept', 'text/plain'],
    body: body && Readable.from([body]),
  });
  return accept(response.statusCode, await response.body.text());
};

async function viaNode(url, body) {
  const [response] = await once(get(url, { headers: body ? { 'x-note': 'plain' } : {} }), 'response');
  return accept(response.statusCode, await text(response));
}

const retryingAxios = axios.create({ proxy: false });
axiosRetry(retryingAxios, { retries: 3 });

function grpc(options, retry) {
  return (port) => {
    const Stock = makeGenericClientConstructor(STOCK, 'Stock');
    const stock = new Stock(`127.0.0.1:${port}`, credentials.createInsecure(), options);
    const unary = promisify(stock.get).bind(stock);
    const add = () => new Promise((done) => stock.add((_, sum) => done(sum)).end({ id: 3 }));
    return {
      good: async () => [
        await unary({ id: 1 }),
        await stock.list({ id: 2 }).toArray(),
        await add(),
        await stock.chat().end({ id: 4 }).toArray(),
      ],
      wrong: () => unary({ id: 'missing' }),
      retried: () => retry(() => unary({ id: 2 })),
    };
  };
}

const postgres = (port) => ({ host: '127.0.0.1', port, user: 'postgres' });
const sql = (query) => ({
  good: async () => [
    (await query('select $1::int + 1 as n', [1])).rows,
    (await query("select 'é' as s")).rows,
  ],
  wrong: () => query('select 1/0'),
  retried: () => loop(() => query('select $1::int', [2])),
});

export const CLIENTS = {
  fetch: http(
    viaFetch((...args) => fetch(...args)),
    loop,
  ),
  'node:http': http(viaNode, loop),
  'undici.request': http(viaUndici(), loop),
  'undici.fetch': http(viaFetch(undici.fetch), loop),
  'undici Pool': (port) => http(viaConnection(new undici.Pool(origin(port), { connections: 1 })), loop)(port),
  'undici Client': (port) => http(viaConnection(new undici.Client(origin(port))), loop)(port),
  'undici RetryAgent': http(viaUndici(new undici.RetryAgent(new undici.Agent(), QUICK))),
  'undici retry interceptor': http(viaUndici(new undici.Agent().compose(undici.interceptors.retry(QUICK)))),
  'fetch over a RetryAgent': http(
    viaFetch((...args) => fetch(...args), new undici.RetryAgent(new undici.Agent(), QUICK)),
  ),
  axios: http(async (url, data) => (await retryingAxios({ url, data, method: data ? 'POST' : 'GET' })).data),
  got: http((url, body) =>
    got(url, { body, method: body ? 'POST' : 'GET', retry: { limit: 3, backoffLimit: 1, noise: 0 } }).text(),
  ),
  ky: http((url, body) =>
    ky(url, { body, method: body ? 'POST' : 'GET', retry: { limit: 3, delay: () => 1 } }).text(),
  ),
  'AWS SDK': (port) => {
    const client = new DynamoDBClient({
      endpoint: origin(port),
      region: 'test',
      credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
      defaultsMode: 'legacy',
      maxAttempts: 4,
    });
    const item = async (TableName) =>
      (await client.send(new GetItemCommand({ TableName, Key: { id: { S: '1' } } }))).Item;
    return { good: () => item('items'), wrong: () => item('missing'), retried: () => item('stock') };
  },
  openai: (port) => {
    const client = new OpenAI({ baseURL: origin(port), apiKey: 'test', maxRetries: 3 });
    const ask = (model) => client.chat.completions.create({ model, messages: [] });
    return { good: () => ask('small'), wrong: () => ask('missing'), retried: () => ask('large') };
  },
  'gRPC in a loop': grpc({}, loop),
  'gRPC built-in retries': grpc(BUILT_IN_RETRIES, (call) => call()),
  'pg Pool': (port) => {
    const pool = new Pool(postgres(port)).on('error', () => {});
    return sql((...args) => pool.query(...args));
  },
  'pg Client': (port) =>
    sql(async (...args) => {
      const client = new Client(postgres(port)).on('error', () => {});
      try {
        await client.connect();
        return await client.query(...args);
      } finally {
        await client.end();
      }
    }),
  ioredis: (port) => {
    const redis = new Redis(port, '127.0.0.1', { lazyConnect: true, disableClientInfo: true });
    return {
      good: async () => [
        await redis.set('item', 'é'),
        await redis.pipeline().get('item').strlen('item').exec(),
        await redis.multi().del('list').rpush('list', 'a').exec(),
        await redis.blpop('list', 1),
      ],
      wrong: () => redis.lpop('item'),
      retried: () => loop(() => redis.get('item')),
    };
  },
};
