import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startProxy } from '../../../src/drill/proxy/proxy.js';
import { listen } from '../listen.js';

async function proxyTo(scheme, server) {
  const upstream = await listen(server, onTestFinished);
  const attempts = [];
  const addresses = {
    listen: new URL('tcp://127.0.0.1:0'),
    upstream: new URL(`${scheme}://127.0.0.1:${upstream.port}`),
  };
  const proxy = await startProxy(addresses, 1, (attempt) => attempts.push(attempt));
  onTestFinished(() => proxy.close());
  const url = `http://${proxy.address}`;
  const until = (...outcomes) =>
    vi.waitFor(() => expect(attempts.map(({ outcome }) => outcome)).toEqual(outcomes), 10_000);
  const connect = () => net.connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  return { ...proxy, url, attempts, upstream, until, connect };
}

describe('the HTTP proxy', () => {
  const echo = () =>
    http.createServer(async (request, response) => {
      const body = await text(request);
      response.writeHead(201, { 'set-cookie': ['a=1', 'b=2'] });
      response.end(`${request.method} ${request.url} ${request.headers['x-tenant']} ${body}`);
    });

  it('passes a request and its answer on unchanged', async () => {
    const proxy = await proxyTo('http', echo());
    const body = 'x'.repeat(500_000);
    const response = await fetch(`${proxy.url}/a?b=1`, {
      method: 'POST',
      headers: { 'x-tenant': 't' },
      body,
    });
    expect([response.status, response.headers.getSetCookie()]).toEqual([201, ['a=1', 'b=2']]);
    expect(await response.text()).toBe(`POST /a?b=1 t ${body}`);
    await proxy.until('answered');
  });

  it('reaches only its upstream, whatever address a request names', async () => {
    const other = await listen(echo(), onTestFinished);
    const proxy = await proxyTo('http', echo());
    const [response] = await once(
      http.get(proxy.url, { path: `${other.url}/`, headers: { host: `127.0.0.1:${other.port}` } }),
      'response',
    );
    await text(response);
    expect([other.sockets.length, proxy.upstream.sockets.length]).toEqual([0, 1]);
  });

  it('injects a status with Retry-After, and a reset, without troubling the upstream', async () => {
    const proxy = await proxyTo('http', echo());
    proxy.inject([{ kind: 'status', status: 429, retryAfterMs: 2000 }]);
    const response = await fetch(proxy.url);
    expect([response.status, response.headers.get('retry-after')]).toEqual([429, '2']);
    proxy.inject([{ kind: 'reset' }]);
    await expect(fetch(proxy.url)).rejects.toMatchObject({ cause: { code: 'ECONNRESET' } });
    await proxy.until('failed', 'failed');
    expect(proxy.upstream.sockets).toEqual([]);
  });

  it.each([{ kind: 'hang' }, { kind: 'latency', delayMs: 60_000 }])(
    'sees a caller give up on $kind',
    async (fault) => {
      const proxy = await proxyTo('http', echo());
      proxy.inject([fault]);
      const request = http.request(proxy.url, { method: 'POST' }).on('error', () => {});
      request.end('charge');
      await proxy.until('open');
      request.destroy();
      await proxy.until('abandoned');
      proxy.inject([]);
      await (await fetch(proxy.url)).text();
      expect(proxy.upstream.sockets).toHaveLength(1);
    },
  );

  it('breaks off when the upstream does', async () => {
    const proxy = await proxyTo(
      'http',
      http.createServer((_, response) => response.write('a', () => response.destroy())),
    );
    await expect(fetch(proxy.url).then((response) => response.text())).rejects.toThrow();
    await proxy.until('failed');
  });
});

describe('the TCP proxy', () => {
  const echo = () => net.createServer((socket) => socket.pipe(socket));
  const ask = async (socket, message) => {
    socket.write(message);
    return String((await once(socket, 'data'))[0]);
  };

  it('counts each turn on a connection, and resets one that was opened before the fault', async () => {
    const proxy = await proxyTo('tcp', echo());
    const socket = proxy.connect();
    expect([await ask(socket, 'one'), await ask(socket, 'two')]).toEqual(['one', 'two']);
    proxy.inject([{ kind: 'reset' }]);
    await expect(ask(socket, 'three')).rejects.toMatchObject({ code: 'ECONNRESET' });
    await proxy.until('answered', 'answered', 'failed');
    expect(proxy.attempts.map((attempt) => attempt.opensConnection)).toEqual([true, false, false]);
  });

  it('keeps a large stream whole through latency and a half-close', async () => {
    const proxy = await proxyTo('tcp', echo());
    proxy.inject([{ kind: 'latency', delayMs: 5 }]);
    const sent = Array.from({ length: 500_000 }, (_, i) => i).join();
    expect((await text(proxy.connect().end(sent))) === sent).toBe(true);
  });

  it('lets the server speak first', async () => {
    const proxy = await proxyTo(
      'tcp',
      net.createServer((socket) => socket.end('hello')),
    );
    expect(await text(proxy.connect())).toBe('hello');
  });

  it('sees a caller give up on a hang', async () => {
    const proxy = await proxyTo('tcp', echo());
    proxy.inject([{ kind: 'hang' }]);
    const socket = proxy.connect();
    socket.write('query');
    await proxy.until('open');
    socket.destroy();
    await proxy.until('abandoned');
    expect(proxy.upstream.sockets).toEqual([]);
  });

  it('holds a worker until the server answers, and resets what the queue cannot take', async () => {
    const proxy = await proxyTo(
      'tcp',
      net.createServer((socket) => socket.write('ready')),
    );
    const [first, second] = [proxy.connect(), proxy.connect()];
    await Promise.all([once(first, 'data'), once(second, 'data')]);
    proxy.inject([{ kind: 'capacity', workers: 1, serviceMs: 0, queue: 0 }]);
    first.write('slow query');
    await proxy.until('answered', 'answered', 'open');
    await expect(ask(second, 'query')).rejects.toMatchObject({ code: 'ECONNRESET' });
  });
});
