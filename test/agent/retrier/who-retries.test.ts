import { once } from 'node:events';
import { createServer } from 'node:net';
import { buildSync } from 'esbuild';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { launch, PATIENCE, ROOT } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';

const GRPC_POLICY = {
  maxAttempts: 3,
  initialBackoff: '0.001s',
  maxBackoff: '0.001s',
  backoffMultiplier: 1,
  retryableStatusCodes: ['UNAVAILABLE'],
};

/** By the name that the agent is to give. The call is on the line that ends in `// here`. */
const CLIENTS = {
  loop: `for (let i = 0; i < 3; i++)
    await fetch(url); // here`,
  got: `await require('got').default(url, { retry: { calculateDelay: ({ computedValue }) => computedValue && 1 } }); // here`,
  ky: `await require('ky').default(url, { retry: { delay: () => 1 } }).json(); // here`,
  'axios-retry': `const client = require('axios').create();
    require('axios-retry').default(client, { retries: 2 });
    await client.get(url); // here`,
  'p-retry': `await require('p-retry').default(async () => {
      await require('got').default(url, { retry: { limit: 0 } }); // here
    }, { retries: 2, minTimeout: 1 });`,
  cockatiel: `const { retry, handleAll, ConstantBackoff } = require('cockatiel');
    await retry(handleAll, { maxAttempts: 2, backoff: new ConstantBackoff(1) }).execute(async () => {
      if (!(await fetch(url)).ok) throw new Error('down'); // here
    });`,
  undici: `const { Agent, RetryAgent, request } = require('undici');
    const dispatcher = new RetryAgent(new Agent(), { maxRetries: 2, minTimeout: 1 });
    await request(url, { dispatcher }); // here`,
  'aws-sdk': `const { DynamoDBClient, ListTablesCommand } = require('@aws-sdk/client-dynamodb');
    const client = new DynamoDBClient({ endpoint: url, region: 'x', credentials: { accessKeyId: 'a', secretAccessKey: 'b' } });
    await client.send(new ListTablesCommand({})); // here`,
  openai: `const client = new (require('openai').OpenAI)({ baseURL: url, apiKey: 'k' });
    await client.models.retrieve('m'); // here`,
  '@anthropic-ai/sdk': `const client = new (require('@anthropic-ai/sdk').Anthropic)({ baseURL: url, apiKey: 'k' });
    await client.models.retrieve('m'); // here`,
  stripe: `const client = require('stripe')('k', { host: '127.0.0.1', port, protocol: 'http', maxNetworkRetries: 1, telemetry: false });
    await client.customers.retrieve('c'); // here`,
  knex: `const pool = { min: 0, propagateCreateError: false, createRetryIntervalMillis: 20 };
    const knex = require('knex')({ client: 'pg', connection: { host: '127.0.0.1', port }, pool, acquireConnectionTimeout: 400, log: { warn() {} } });
    try {
      await knex.raw('select 1'); // here
    } finally { await knex.destroy(); }`,
  '@grpc/grpc-js': `const grpc = require('@grpc/grpc-js');
    const config = ${JSON.stringify(JSON.stringify({ methodConfig: [{ name: [{ service: 'a.B' }], retryPolicy: GRPC_POLICY }] }))};
    const client = new grpc.Client('127.0.0.1:' + port, grpc.credentials.createInsecure(), { 'grpc.service_config': config });
    const same = (bytes) => bytes;
    await new Promise((resolve) => client.makeUnaryRequest('/a.B/C', same, same, Buffer.from('x'), resolve)); // here
    client.close();`,
};

const serviceOf = (client: string) => `async function call(url, port) {
    ${client}
  }
  const server = require('node:http').createServer((request, response) => {
    const port = Number(request.url.slice(1));
    call('http://127.0.0.1:' + port, port).then(() => response.end(), () => response.writeHead(502).end());
  });
  server.listen(0, '127.0.0.1', () => console.log('listening', server.address().port));`;

const lineOf = (source: string) => source.split('\n').findIndex((line) => line.endsWith('// here')) + 1;

/** Each test has its own sink. A closed server's port is given out again, so a port alone does not identify a test's spans. */
let sink;
beforeEach(async () => {
  sink = await startSpanSink();
});
afterEach(() => sink.close());

async function failingServer(name: string): Promise<{ port: number; close(): void }> {
  if (name === '@grpc/grpc-js') {
    const { Server, ServerCredentials } = await import('@grpc/grpc-js');
    const server = new Server();
    const same = (bytes) => bytes;
    server.register('/a.B/C', (_, answer) => answer({ code: 14 }), same, same, 'unary');
    const port = await new Promise<number>((resolve) =>
      server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_, bound) => resolve(bound)),
    );
    return { port, close: () => server.forceShutdown() };
  }
  if (name === 'knex') {
    const server = createServer((socket) => socket.resetAndDestroy());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return { port: server.address().port, close: () => server.close() };
  }
  const server = await startDependency([503, { 'retry-after-ms': '1' }]);
  return { port: Number(new URL(server.url).port), close: server.close };
}

/** Sends requests until a span to the failing server names a file. */
async function retrierIn(files, name = 'loop', flags = []) {
  const server = await failingServer(name);
  const env = { OTEL_BSP_SCHEDULE_DELAY: '20' };
  const app = launch({
    files,
    collector: sink.url,
    env,
    flags: [...flags, '--import', 'stormgauge/register'],
  });
  try {
    const url = `http://127.0.0.1:${await app.printed(/listening (\d+)/)}/${server.port}`;
    const named = await vi.waitFor(async () => {
      await (await fetch(url)).text();
      const spans = sink
        .spans()
        .filter(({ attributes }) => Number(attributes['server.port']) === server.port);
      const { attributes } = spans.find((span) => span.attributes['code.file.path']);
      return [
        `${attributes['code.file.path']}:${attributes['code.line.number']}`,
        attributes['stormgauge.retrier'],
      ];
    }, PATIENCE);
    expect(app.warnings()).toEqual([]);
    return named;
  } finally {
    await app.stop();
    server.close();
  }
}

it.each(Object.keys(CLIENTS))("names the application's line, and the library, for %s", async (name) => {
  const source = serviceOf(CLIENTS[name]);
  expect(await retrierIn({ 'src/app.cjs': source }, name)).toEqual([
    `src/app.cjs:${lineOf(source)}`,
    name === 'loop' ? undefined : name,
  ]);
});

describe('in a minified bundle', () => {
  const source = serviceOf(CLIENTS.ky);
  const bundle = (sourcemap) => {
    const { outputFiles } = buildSync({
      stdin: { contents: source, sourcefile: 'src/app.ts', resolveDir: ROOT },
      outfile: `${ROOT}/out/app.cjs`,
      bundle: true,
      minify: true,
      platform: 'node',
      write: false,
      preserveSymlinks: true,
      sourcemap,
    });
    return Object.fromEntries(
      outputFiles.toReversed().map(({ path, text }) => [path.slice(ROOT.length + 1), text]),
    );
  };

  it.each([
    ['a map beside it', true, []],
    ['an inline map', 'inline', []],
    ['a map that Node applies', true, ['--enable-source-maps']],
  ])('follows %s', async (_, sourcemap, flags) => {
    expect(await retrierIn(bundle(sourcemap), 'ky', flags)).toEqual([`src/app.ts:${lineOf(source)}`, 'ky']);
  });
});

it('takes no stack for healthy calls, however often they are repeated', async () => {
  const healthy = await startDependency(200);
  const counting = `let stacks = 0;
    Error.prepareStackTrace = () => { stacks++; return ''; };
    process.stdin.on('data', () => console.log('stacks', stacks));`;
  const app = launch({ files: { 'app.cjs': counting + serviceOf(CLIENTS.loop) }, collector: sink.url });
  const url = `http://127.0.0.1:${await app.printed(/listening (\d+)/)}/${new URL(healthy.url).port}`;
  for (let i = 0; i < 10; i++) await (await fetch(url)).text();
  app.child.stdin.write('\n');
  expect([healthy.requests.length, await app.printed(/stacks (\d+)/)]).toEqual([30, '0']);
  await app.stop();
  healthy.close();
});

it.each(['p-retry', 'axios-retry'])("names the demo's own line, and %s", async (name) => {
  const client = `await (await require('${ROOT}/dist/drill/chain/clients.js').loadClient('${name}'))(url);`;
  expect(await retrierIn({ 'app.cjs': serviceOf(client) })).toEqual([
    expect.stringMatching(/clients\.ts:\d+$/),
    name,
  ]);
});
