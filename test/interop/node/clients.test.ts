// Each call is counted once, under the name of its target: through a proxy, and whichever undici carries `fetch`.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { afterAll, beforeAll, describe, it, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { findNode26, installed } from './project.js';

/** A forward proxy, for both whole URLs and CONNECT. */
async function startProxy() {
  const server = createServer((incoming, response) =>
    incoming.pipe(
      request(incoming.url, { headers: incoming.headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode)),
      ),
    ),
  );
  server.on('connect', ({ url }, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(Number(url.split(':')[1]), '127.0.0.1'), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => void server.close() };
}

const get = (agent) =>
  `new Promise((done) => require('node:http').get(URL_, { agent: ${agent} }, (answer) => answer.resume().on('end', done)))`;
const fetched = (init = '') => `fetch(URL_, ${init}).then((answer) => answer.text())`;
const requested = (undici, dispatcher) =>
  `require('${undici}').request(URL_, { dispatcher: new (require('${undici}').${dispatcher} }).then(({ body }) => body.text())`;
const asDefault = (undici, dispatcher) =>
  `(require('${undici}').setGlobalDispatcher(new (require('${undici}').${dispatcher}), ${fetched()})`;

/** By name: the call, any variables that it needs, and the folder of its packages. */
const EVERYWHERE = {
  'fetch with undici 7 loaded': [`(require('undici'), ${fetched()})`],
  'fetch with undici 7 as the default dispatcher': [asDefault('undici', 'Agent)()')],
  "undici 7's fetch, installed after Node's has loaded": [
    `(new Headers(), require('undici').install(), ${fetched()})`,
  ],
  "undici's Client, with a whole URL for a proxy": [
    `new (require('undici').Client)(PROXY).request({ method: 'GET', path: URL_ }).then(({ body }) => body.text())`,
  ],
  'undici.request of undici 6.0': [requested('undici', 'Agent)()'), undefined, 'undici-6'],
  'tunnel-agent': [get(`require('tunnel-agent').httpOverHttp({ proxy: { host: '127.0.0.1', port: PORT } })`)],
  "fetch through undici's ProxyAgent": [asDefault('undici', 'ProxyAgent)(PROXY)')],
  'undici.request through a tunnel': [requested('undici', 'ProxyAgent)({ uri: PROXY, proxyTunnel: true })')],
  'undici.request through a forward proxy': [
    requested('undici', 'ProxyAgent)({ uri: PROXY, proxyTunnel: false })'),
  ],
  "undici.request through the environment's proxy": [
    requested('undici', 'EnvHttpProxyAgent)({ httpProxy: PROXY })'),
  ],
  'axios through a forward proxy': [
    `require('axios').get(URL_, { proxy: { protocol: 'http', host: '127.0.0.1', port: PORT } })`,
  ],
  'http-proxy-agent': [get(`new (require('http-proxy-agent').HttpProxyAgent)(PROXY)`)],
  'https-proxy-agent': [get(`new (require('https-proxy-agent').HttpsProxyAgent)(PROXY)`)],
  hpagent: [get(`new (require('hpagent').HttpProxyAgent)({ proxy: PROXY })`)],
  tunnel: [get(`require('tunnel').httpOverHttp({ proxy: { host: '127.0.0.1', port: PORT } })`)],
  'a CONNECT of its own': [
    `new Promise((done) => require('node:http').request(PROXY, { method: 'CONNECT', path: new URL(URL_).host })
      .on('connect', (_, socket) => done(socket.destroy())).end())`,
  ],
};
const ON_NODE_26 = {
  'fetch with undici 6 as the default dispatcher': [asDefault('undici6', 'Agent)()')],
  'fetch with undici 8 as the default dispatcher': [asDefault('undici', 'Agent)()'), undefined, 'undici-8'],
  'undici.request of undici 8': [requested('undici', 'Agent)()'), undefined, 'undici-8'],
  "fetch through Node's own proxy support": [fetched(), { NODE_USE_ENV_PROXY: '1' }],
  "node:http through Node's own proxy support": [get('undefined'), { NODE_USE_ENV_PROXY: '1' }],
};

const projects = {};
let proxy;
beforeAll(async () => {
  proxy = await startProxy();
  for (const name of ['clients', 'undici-6', 'undici-8']) projects[name] = await installed(name);
});
afterAll(() => proxy?.close());

for (const [title, node, calls] of [
  ['this Node', process.execPath, EVERYWHERE],
  ['Node 26', findNode26(), { ...EVERYWHERE, ...ON_NODE_26 }],
])
  describe.skipIf(!node).concurrent(`on ${title}`, () => {
    it.for(Object.entries(calls))(
      '%s',
      async ([, [call, env, folder = 'clients']], { expect, onTestFinished }) => {
        const [sink, db] = await Promise.all([startSpanSink(), startDependency(200)]);
        const source = `
        const [URL_, PROXY, PORT] = ['${db.url}/stock', '${proxy.url}', ${new URL(proxy.url).port}];
        ${call}.then(() => console.log('done')); process.stdin.resume().on('end', process.exit);`;
        const app = launch({
          project: projects[folder],
          node,
          files: { 'app.cjs': source },
          collector: sink.url,
          env: env && { ...env, HTTP_PROXY: proxy.url },
        });
        onTestFinished(() => app.stop().then(sink.close).then(db.close));
        await app.printed(/(done)/);
        const attempts = (await app.metricsText())
          .split('\n')
          .filter((line) => /^stormgauge_attempts_total.* [^0]/.test(line));
        expect(attempts).toEqual([expect.stringMatching(`dependency="${db.name}".* 1$`)]);

        app.child.stdin.end();
        await app.exited;
        const targetOf = ({ attributes }) => `${attributes['server.address']}:${attributes['server.port']}`;
        await vi.waitFor(() => expect(sink.spans().map(targetOf)).toEqual([db.name]), PATIENCE);
        for (const { headers } of db.requests) expect(headers.traceparent).toContain(sink.spans()[0].spanId);
      },
    );
  });
