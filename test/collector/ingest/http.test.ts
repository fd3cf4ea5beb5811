import { once } from 'node:events';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { launchCollector } from '../../support/collector.js';
import { attributesOf, exportOf, randomId, spanWith } from '../../support/exports.js';
import { toProtobuf } from '../../support/otlp-protobuf.js';
import { Status, TraceResponse } from '../../support/otlp-replies.js';

const MIB = 2 ** 20;
const GZIP = { 'content-encoding': 'gzip' };

let collector;
beforeAll(async () => {
  collector = await launchCollector({
    settings: { settleTime: '100ms', limits: { inflightBytes: '16MiB' } },
  });
});
afterAll(() => collector.stop());

const received = () => collector.metric('stormgauge_collector_spans_received_total');
const hits = (limit) => collector.metric('stormgauge_collector_limit_hits_total', { limit });
const bytesOf = async (response) => Buffer.from(await response.arrayBuffer());
const one = () => exportOf({ orders: [spanWith()] });

describe('an export that is accepted', () => {
  it('gets an empty answer of the type in which it came', async () => {
    const json = await collector.send(one(), { 'content-type': 'Application/JSON; charset=utf-8' });
    expect([json.status, json.headers.get('content-type'), await json.text()]).toEqual([
      200,
      'application/json',
      '{}',
    ]);
    const binary = await collector.send(toProtobuf(one()));
    expect([binary.status, binary.headers.get('content-type'), await binary.text()]).toEqual([
      200,
      'application/x-protobuf',
      '',
    ]);
  });

  it.each([['{}'], [''], [Buffer.alloc(0)]])('may be empty: %j', async (body) => {
    expect((await collector.send(body)).status).toBe(200);
  });

  it('reports spans without usable ids as a partial success', async () => {
    const body = exportOf({ orders: [spanWith(), spanWith({ traceId: '0'.repeat(32) })] });
    const before = await received();
    const { partialSuccess } = await (await collector.send(body)).json();
    expect(partialSuccess).toEqual({ rejectedSpans: '1', errorMessage: expect.stringContaining('id') });
    const reply = TraceResponse.decode(await bytesOf(await collector.send(toProtobuf(body))));
    expect(reply.toJSON()).toEqual({ partialSuccess });
    expect(await received()).toBe(before + 2);
  });

  it.each(['metrics', 'logs'])('may hold %s, which get no error to log or to retry', async (signal) => {
    const headers = { 'content-type': 'application/x-protobuf' };
    const response = await fetch(`${collector.url}/v1/${signal}`, {
      method: 'POST',
      headers,
      body: Buffer.alloc(MIB, 1),
    });
    expect([response.status, await response.text()]).toEqual([200, '']);
  });
});

describe('a bad request', () => {
  it('gets 400 with a Status, and none of its good spans is stored', async () => {
    const body = exportOf({ orders: [spanWith()], stock: [spanWith()] });
    const before = await received();
    const binary = await collector.send(toProtobuf(body).subarray(0, -3));
    expect(binary.status).toBe(400);
    expect(Status.decode(await bytesOf(binary))).toMatchObject({
      code: 3,
      message: expect.stringContaining('protobuf'),
    });
    const json = await collector.send(body.slice(0, -3));
    expect([json.status, (await json.json()).code]).toEqual([400, 3]);
    expect((await collector.send(gzipSync(toProtobuf(body)).subarray(0, -9), GZIP)).status).toBe(400);
    expect(await received()).toBe(before);
  });

  it('gets 405 for its method, and 415 for its type or compression', async () => {
    const get = await fetch(`${collector.url}/v1/traces`);
    expect([get.status, get.headers.get('allow')]).toEqual([405, 'POST']);
    expect((await collector.send(one(), { 'content-type': 'text/plain' })).status).toBe(415);
    expect((await collector.send(one(), { 'content-encoding': 'br' })).status).toBe(415);
  });

  it('is logged once, however often it comes', () => {
    expect(collector.logs.filter(({ msg }) => msg === 'refused an export: invalid')).toHaveLength(1);
  });
});

describe('limits', () => {
  it('refuses more than 16 MiB, as sent or once inflated, and names the limit', async () => {
    const large = Buffer.alloc(16 * MIB + 100);
    const bomb = gzipSync(large);
    for (const response of [await collector.send(large), await collector.send(bomb, GZIP)]) {
      expect(response.status).toBe(413);
      expect(Status.decode(await bytesOf(response)).message).toContain('limits.requestBytes (16 MiB');
    }
    expect(await hits('requestBytes')).toBe(2);
  });

  it('refuses JSON that would swell once parsed, and takes the same brackets inside a string', async () => {
    const brackets = '['.repeat(2 * MIB) + ']'.repeat(2 * MIB);
    expect((await collector.send(brackets)).status).toBe(413);
    expect((await collector.send(exportOf({ orders: [spanWith({ note: `"${brackets}` })] }))).status).toBe(
      200,
    );
  });

  it('turns a stalled upload away, and not the export that needs its memory', async () => {
    const stalled = request(`${collector.url}/v1/traces`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
    });
    const answered = once(stalled, 'response');
    stalled.write(Buffer.alloc(16 * MIB - 10));
    await expect
      .poll(() => collector.metric('stormgauge_collector_inflight_bytes'), { timeout: 20_000 })
      .toBe(16 * MIB - 10);

    expect((await collector.send(one())).status).toBe(200);
    const [response] = await answered;
    expect([response.statusCode, response.headers['retry-after']]).toEqual([503, '1']);
    expect(await collector.metric('stormgauge_collector_inflight_bytes')).toBe(0);
    stalled.on('error', () => {}).destroy();
  });

  it('sheds while whole requests fill the memory budget, and says that counts are partial', async () => {
    const small = await launchCollector({
      settings: { limits: { requestBytes: '64KiB', inflightBytes: '64KiB' } },
    });
    onTestFinished(() => small.stop());
    const body = exportOf({ orders: [spanWith({ note: 'x'.repeat(30_000) })] });
    const burst = async () => Promise.all(Array.from({ length: 20 }, () => small.send(body)));
    const shed = await vi.waitUntil(async () => (await burst()).find(({ status }) => status === 503), {
      timeout: 20_000,
    });
    expect(shed.headers.get('retry-after')).toBe('1');
    expect((await shed.json()).message).toContain('limits.inflightBytes');
    expect((await small.get('/api/v1/status')).status).toMatchObject({
      partial: true,
      warnings: expect.arrayContaining([expect.stringContaining('Counts are partial')]),
    });
    expect(await small.get('/readyz')).toEqual({ status: 'ready', degraded: ['shedding'] });
    expect((await small.send(body)).status).toBe(200);
  });

  it('refuses deep attributes, cuts long ones, and counts both', async () => {
    let value: object = { stringValue: 'x' };
    for (let depth = 0; depth < 40; depth++) value = { arrayValue: { values: [value] } };
    const deep = await collector.send(
      exportOf({ orders: [spanWith({ attributes: [{ key: 'app.cart', value }] })] }),
    );
    expect([deep.status, (await deep.json()).message]).toEqual([
      400,
      expect.stringContaining('limits.attributeDepth'),
    ]);
    const attributes = attributesOf({ 'url.full': `http://db/${'x'.repeat(100_000)}` });
    expect((await collector.send(exportOf({ orders: [spanWith({ attributes })] }))).status).toBe(200);
    expect([await hits('attributeDepth'), await hits('attributeLength')]).toEqual([1, 1]);
  });
});

it('keeps other counts right beside cycles, duplicate ids, a chain 10,000 deep and absurd times', async () => {
  const traceId = randomId(16);
  const id = (n) => (n + 1).toString(16).padStart(16, '0');
  const chain = Array.from({ length: 10_000 }, (_, n) =>
    spanWith({ traceId, spanId: id(n), parentSpanId: n ? id(n - 1) : '', kind: 2 + (n % 2), attributes: [] }),
  );
  const cycle = { traceId: randomId(16) };
  const odd = [
    spanWith({ ...cycle, spanId: id(1), parentSpanId: id(2) }),
    spanWith({ ...cycle, spanId: id(2), parentSpanId: id(1) }),
    spanWith({ ...cycle, spanId: id(2), parentSpanId: id(2) }),
    spanWith({ startMs: 0 }),
    spanWith({ startMs: Date.now() + 365 * 86_400_000 }),
  ];
  expect(
    (await collector.send(exportOf({ odd: [...chain, ...odd], sane: [spanWith(), spanWith()] }))).status,
  ).toBe(200);
  expect((await fetch(`${collector.url}/api/v1/traces/${traceId}`)).status).toBeLessThan(500);
  await expect
    .poll(() => collector.metric('stormgauge_edge_attempts_total', { caller: 'sane' }), { timeout: 20_000 })
    .toBe(2);
  for (const name of ['edges', 'chains', 'findings', 'incidents'])
    expect(await collector.get(`/api/v1/${name}`)).toEqual({ [name]: expect.any(Array) });
  expect(collector.logs.filter(({ level }) => level === 'error')).toEqual([]);
});
