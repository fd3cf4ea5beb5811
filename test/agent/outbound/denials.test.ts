// A denial is the dependency's own failure. Each client meets generated faults with the agent and without it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { startOpampServer } from '../../support/control.js';
import { startDependency } from '../../support/mock-dependency.js';

const CLIENTS = [
  'fetch',
  'ky',
  'undici',
  'undici with an interceptor',
  'undici.fetch',
  'node:http',
  'axios',
  'got',
];
const SEEING = ['--import', join(__dirname, 'clients/seeing.mjs')];
const AGENT = ['--import', 'stormgauge/register', ...SEEING];
const ENCODE = { gzip: gzipSync, br: brotliCompressSync };

const services = {};
/** By path. */
const faults = new Map();
let server;
let origin;

function fail(response, { kind, status, statusText, headers, body, encoding, isChunked }) {
  if (kind === 'hang') return;
  if (kind === 'close') return response.socket.destroy();
  if (kind === 'reset') return response.socket.resetAndDestroy();
  const bytes = encoding ? ENCODE[encoding](body) : Buffer.from(body);
  response.sendDate = false;
  if (encoding) response.setHeader('content-encoding', encoding);
  if (!isChunked) response.setHeader('content-length', bytes.length + (kind === 'broken' ? 9 : 0));
  response.writeHead(status, statusText, headers);
  if (kind === 'broken') return response.write('{', () => setTimeout(() => response.socket.end(), 5));
  response.write(bytes.subarray(0, 3));
  response.end(bytes.subarray(3));
}

beforeAll(async () => {
  server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    await request.toArray().catch(() => {});
    const fault = faults.get(request.url);
    fault.hits++;
    fail(response, fault);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${server.address().port}`;
  const protect = (defaults) =>
    startService({ flags: AGENT, mode: 'protect', config: `defaults: {${defaults}}` });
  [services.bare, services.usual, services.limited, services.broken] = await Promise.all([
    startService({ flags: SEEING }),
    protect(''),
    protect('retry: {limit: 2}, hold: off, budget: off, breaker: off'),
    protect('hold: off, budget: off, breaker: {minimumAttempts: 3, open: 50s}'),
  ]);
});
afterAll(async () => {
  await Promise.all(Object.values(services).map((service) => service.stop()));
  server.close().closeAllConnections();
});

const thrice = async ([client, url, options]) => {
  const seen = [];
  while (seen.length < 3) seen.push(await see(client, url, options));
  return seen;
};
/** axios wraps the error that it is given, even one of its own. */
const unmarked = ({ mark: _, errors, ...seen }) => ({
  ...seen,
  errors: errors && [...new Set(errors.map(String))],
});

/** Gives the mark of the third try, having checked that it was not sent and looks as it does with no agent. */
async function markOfDenial(client, fault, options) {
  const path = `/faults/${faults.size}`;
  const state = { ...fault, hits: 0 };
  faults.set(path, state);
  const input = [client, (fault.origin ?? origin) + path, options];
  const bare = await services.bare.run(thrice, input);
  state.hits = 0;
  const governed = await services.limited.run(thrice, input);
  expect(governed.map(unmarked)).toEqual(bare.map(unmarked));
  expect(state.hits).toBeLessThan(3);
  return governed[2].mark;
}

const word = fc.stringMatching(/^[a-z0-9é]{1,8}$/);
const response = fc.record({
  kind: fc.constant('response'),
  status: fc.constantFrom(408, 429, 500, 502, 503, 504, 529, 599),
  statusText: fc.constantFrom('Busy', 'Service Unavailable'),
  headers: fc.record(
    {
      'x-request-id': word,
      'content-type': fc.constant('text/plain'),
      'set-cookie': fc.array(word, { minLength: 1, maxLength: 2 }),
      connection: fc.constant('close'),
    },
    { requiredKeys: [], noNullPrototype: true },
  ),
  body: fc
    .tuple(fc.string({ unit: 'grapheme' }), fc.constantFrom(1, 5000))
    .map(([text, times]) => text.repeat(times)),
  encoding: fc.constantFrom(undefined, 'gzip', 'br'),
  isChunked: fc.boolean(),
});

describe.each(CLIENTS)('a denied retry of %s', (client) => {
  // The package's own fetch hands its body on as a stream, which cannot be compared with an earlier one.
  const write = client === 'undici.fetch' ? { method: 'DELETE' } : { method: 'POST', body: 'item=7' };
  const requests = fc.constantFrom({ method: 'GET' }, { method: 'HEAD' }, write);

  it('gets the status, headers and body of its previous attempt', async () => {
    const property = fc.asyncProperty(response, requests, async (fault, options) => {
      expect(await markOfDenial(client, fault, options)).toBe('retry-limit');
    });
    await fc.assert(property, { seed: 21, numRuns: 12, endOnFailure: true });
  });

  it.each([
    ['a closed connection', { kind: 'close' }],
    ['a reset', { kind: 'reset' }],
  ])('gets the error of %s', async (_, fault) => {
    expect(await markOfDenial(client, fault, write)).toBe('retry-limit');
  });

  it('gets the error of a refused connection', async () => {
    const closed = await startDependency();
    closed.close();
    expect(await markOfDenial(client, { origin: closed.url }, {})).toBe('retry-limit');
  });

  it.each([false, true])('gets a body that breaks (chunked: %s)', async (isChunked) => {
    await markOfDenial(client, { kind: 'broken', status: 200, body: '', isChunked }, {});
  });

  it("gets the error of the application's own timeout", async () => {
    await markOfDenial(client, { kind: 'hang' }, { timeoutMs: 60 });
  });
});

describe.each(['fetch', 'undici', 'node:http'])('a denied first attempt of %s', (client) => {
  const ask = ([client, url, user]) => see(client, url, { headers: { authorization: user } });
  const textOf = ({ body }) => Buffer.from(body, 'base64').toString();

  /** Three requests fail, which opens the breaker. Gives a function that makes further ones. */
  async function opened(users, answer) {
    const db = await startDependency((request, index, response) => {
      answer(request, index, response);
      return 'hang';
    });
    onTestFinished(db.close);
    let item = 0;
    const as = (user) => services.broken.run(ask, [client, `${db.url}/items/${item++}`, user]);
    for (const user of users) await as(user);
    return async (user) => {
      const seen = await as(user);
      expect([seen.mark, db.requests.length]).toEqual(['breaker-open', users.length]);
      return seen;
    };
  }

  it('gets what every caller got, and nothing that was for one of them', async () => {
    const as = await opened(['ann', 'bob', 'cy'], ({ headers }, _, response) =>
      response
        .writeHead(529, { 'x-user': headers.authorization, 'x-zone': 'b', 'set-cookie': 'id=1' })
        .end('Busy'),
    );
    const seen = await as('dee');
    expect([seen.status, textOf(seen), seen.headers['x-zone']]).toEqual([529, 'Busy', 'b']);
    expect(Object.keys(seen.headers).filter((name) => /user|cookie/.test(name))).toEqual([]);
  });

  it('gets no body that differed between requests', async () => {
    const as = await opened(['ann', 'ann', 'ann'], ({ url }, _, response) =>
      response.writeHead(500).end(url),
    );
    expect(await as('ann')).toMatchObject({ status: 500, body: '' });
  });

  it('gets an error, and never the good status, of bodies that break', async () => {
    const as = await opened(['ann', 'bob', 'cy'], (_, __, response) =>
      response.writeHead(200).write('{', () => response.socket.end()),
    );
    expect(JSON.stringify((await as('dee')).errors)).toMatch(/ECONNRESET|UND_ERR_SOCKET/);
  });
});

it("never gives a marked retry another request's answer", async () => {
  const db = await startDependency((request, _, response) => {
    const user = request.headers['x-user'];
    response.writeHead(user === 'ann' ? 400 : 500).end(`About ${user}`);
    return 'hang';
  });
  onTestFinished(db.close);
  // An attempt with a new note is like no earlier request, so only its marker shows that it is a retry.
  const asSdk = async ([url, noteOfLast]) => {
    const send = (user, attempt, note = '') => {
      const headers = { 'x-user': user, 'x-note': note, 'amz-sdk-request': `attempt=${attempt}; max=3` };
      return see('node:http', url, { method: 'POST', body: user, headers });
    };
    for (const attempt of [1, 2]) await send('ann', attempt);
    for (const attempt of [1, 2]) await send('bob', attempt);
    const { body, mark } = await send('bob', 3, noteOfLast);
    return [Buffer.from(body, 'base64').toString(), mark];
  };
  expect(await services.limited.run(asSdk, [`${db.url}/same`])).toEqual(['About bob', 'retry-limit']);
  expect(await services.limited.run(asSdk, [`${db.url}/changed`, 'new'])).toEqual(['', 'retry-limit']);
});

it.each(['x-tenant-uuid', 'x-api-client-id'])('keeps the failures of one %s from another', async (name) => {
  const db = await startDependency(({ headers }) => (headers[name] === 'ann' ? 500 : 200));
  onTestFinished(db.close);
  const annThenBob = async ([url, name]) => {
    const ask = (user, item) => see('fetch', `${url}/items/${item}`, { headers: { [name]: user } });
    let item = 0;
    while (!(await ask('ann', item)).mark) item++;
    return (await ask('bob', item)).status;
  };
  expect(await services.usual.run(annThenBob, [db.url, name])).toBe(200);
});

it('does not take a retry that its caller dropped at once for the last failure of the dependency', async () => {
  const db = await startDependency(({ url }, index) => (index > 0 && url === '/items/0' ? 'hang' : 503));
  onTestFinished(db.close);
  const dropping = async (url) => {
    await see('fetch', `${url}/items/0`);
    const controller = new AbortController();
    const retry = fetch(`${url}/items/0`, controller).catch(() => {});
    for (const item of [1, 2]) await see('fetch', `${url}/items/${item}`);
    controller.abort();
    await retry;
    return see('fetch', `${url}/items/3`);
  };
  expect(await services.broken.run(dropping, db.url)).toMatchObject({ status: 503, mark: 'breaker-open' });
});

it("gives each of two clients of one dependency its own error, and never the other's", async () => {
  const db = await startDependency('reset');
  onTestFinished(db.close);
  const mixed = async (url) => {
    const seen = new Set();
    for (let item = 0; item < 60; item++)
      for (const client of item < 40 ? ['fetch'] : ['node:http', 'fetch']) {
        const { errors, mark } = await see(client, `${url}/items/${item}`);
        seen.add(`${client} ${errors.at(-1)[2]} ${mark ? 'denied' : 'sent'}`);
      }
    return [...seen].sort();
  };
  expect(await services.usual.run(mixed, db.url)).toEqual([
    'fetch UND_ERR_SOCKET denied',
    'fetch UND_ERR_SOCKET sent',
    'node:http ECONNRESET denied',
    'node:http ECONNRESET sent',
  ]);
});

it("lets a database's second driver meet a fault, so that it has an error to repeat", async () => {
  const closed = await startDependency();
  closed.close();
  const both = async (port) => {
    const pool = new (require('pg').Pool)({ host: '127.0.0.1', port, database: 'shop' });
    const sql = require('postgres').default({ host: '127.0.0.1', port, database: 'shop' });
    const errorOf = (query) => query.catch((error) => error);
    while (!(await errorOf(pool.query('select 1'))).stormgauge);
    const { code } = await errorOf(sql.unsafe('select 1'));
    await Promise.all([pool.end(), sql.end()]);
    return code;
  };
  expect(await services.usual.run(both, Number(new URL(closed.url).port))).toBe('ECONNREFUSED');
});

it("ends a hold that outlasts undici's `headersTimeout` with undici's own error", async () => {
  const db = await startDependency(() => 'hang');
  onTestFinished(db.close);
  const crowd = async (url) => {
    const { request } = require('undici');
    const ask = (item) => request(`${url}/items/${item}`, { headersTimeout: 100 }).catch(({ code }) => code);
    const first = await ask(0);
    return [first, ...(await Promise.all([1, 2, 3, 4, 5].map(ask)))];
  };
  expect(await services.usual.run(crowd, db.url)).toEqual(Array(6).fill('UND_ERR_HEADERS_TIMEOUT'));
  expect(db.requests.length).toBeLessThan(6);
});

it('under observe, an order that stops retries gives them the last answer too', async () => {
  const control = await startOpampServer();
  const app = await startService({ flags: AGENT, env: { STORMGAUGE_CONTROL_URL: control.url } });
  onTestFinished(() => app.stop().then(control.close));
  await vi.waitUntil(() => control.report(), PATIENCE);
  control.offer([
    { id: 'stop', action: 'stop-retries', dependencies: [new URL(origin).host], remainingMs: 60_000 },
  ]);
  await vi.waitUntil(() => control.report().orders.length > 0, PATIENCE);
  for (const client of ['fetch', 'undici', 'node:http']) {
    faults.set('/ordered', { kind: 'response', status: 529, body: 'Busy', hits: 0 });
    const [real, ...denied] = await app.run(thrice, [client, `${origin}/ordered`]);
    expect([faults.get('/ordered').hits, ...denied]).toEqual([
      1,
      ...Array(2).fill({ ...real, mark: 'order' }),
    ]);
  }
});

it('repeats a failure without its body when that is too large to keep', async () => {
  faults.set('/large', { kind: 'response', status: 503, body: 'x'.repeat(2 ** 20 + 1), hits: 0 });
  const seen = await services.limited.run(thrice, ['fetch', `${origin}/large`]);
  const sizes = seen.map(({ status, body }) => [status, Buffer.byteLength(body, 'base64')]);
  expect(sizes).toEqual([
    [503, 2 ** 20 + 1],
    [503, 2 ** 20 + 1],
    [503, 0],
  ]);
});

it.each(['fetch', 'undici', 'node:http'])(
  'denies %s while the application fakes its timers',
  async (client) => {
    faults.set('/faked', { kind: 'response', status: 503, body: '', hits: 0 });
    const faking = async ([source, input]) => {
      const { timers } = require('node:test').mock;
      const calls = new Function(`return ${source}`)();
      const seen = await calls(input);
      timers.enable();
      seen.push(await see(...input).finally(() => timers.reset()));
      return seen.map(({ mark }) => mark);
    };
    const marks = await services.limited.run(faking, [`${thrice}`, [client, `${origin}/faked`]]);
    expect(marks).toEqual([null, null, 'retry-limit', 'retry-limit']);
  },
);

it.each(['fetch', 'undici'])('closes the stream that a denied %s was to send', async (client) => {
  faults.set('/upload', { kind: 'response', status: 503, body: '', hits: 0 });
  const upload = async ([client, url]) => {
    const seen = [];
    while (seen.length < 3) {
      const body = require('node:fs').createReadStream(seen.length < 2 ? 'service.cjs' : 'no such file');
      const { mark } = await see(client, url, { method: 'PUT', body, duplex: 'half' });
      seen.push([mark, body.destroyed]);
    }
    return seen[2];
  };
  expect(await services.limited.run(upload, [client, `${origin}/upload`])).toEqual(['retry-limit', true]);
});

it("survives an error in a write's stream while its denial waits", async () => {
  const db = await startDependency(() => new Promise((resolve) => setTimeout(resolve, 300, 503)));
  onTestFinished(db.close);
  const upload = async (url) => {
    const send = (file) =>
      see('fetch', url, { method: 'PUT', body: require('node:fs').createReadStream(file), duplex: 'half' });
    for (const file of ['service.cjs', 'service.cjs']) await send(file);
    const { status, errors } = await send('no such file');
    return status ?? errors.at(-1)[2];
  };
  expect([503, 'ENOENT']).toContain(await services.limited.run(upload, db.url));
  expect(db.requests).toHaveLength(2);
});

it('met no fault of its own', () => {
  expect(Object.values(services).flatMap((service) => service.warnings())).toEqual([]);
});

it.each([
  ['are kept alive', false, 1],
  ['are not used again once the application has left a listener', true, 3],
])('the sockets of denials %s, and each gets a body of its own', async (_, listens, socketCount) => {
  const db = await startDependency(503);
  onTestFinished(db.close);
  const scribbling = async ([url, listens]) => {
    const bodies = [];
    const sockets = new Set();
    while (bodies.length < 5) {
      const [response] = await require('node:events').once(require('node:http').get(url), 'response');
      if (response.headers['stormgauge-denied']) sockets.add(response.socket);
      if (listens) response.socket.once('connect', () => {});
      const chunks = await response.toArray();
      bodies.push(chunks.join(''));
      for (const chunk of chunks) chunk.fill('x');
      await sleep(1);
    }
    return [bodies, sockets.size];
  };
  expect(await services.limited.run(scribbling, [db.url, listens])).toEqual([
    ['answer 0', ...Array(4).fill('answer 1')],
    socketCount,
  ]);
});
