import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { Recording } from '../../src/collector/replay/recording.js';
import { playScenario, START_MS } from '../support/scenario-spans.js';

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-replay-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

function replay(args, input = '') {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const command = [join(__dirname, '../../dist/cli.js'), 'replay', ...args];
    const child = execFile(process.execPath, command, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}

/** A line for each request to orders, two a second. From 10 s to 30 s its database is down and is tried four times. */
function lines(seconds, more = (_atMs) => ({})) {
  let ids = 0;
  const id = (length) => (++ids).toString(16).padStart(length, '0');
  const attributes = (values) =>
    Object.entries(values).map(([key, value]) => ({ key, value: { stringValue: value } }));
  return Array.from({ length: seconds * 2 }, (_, index) => {
    const isDown = index >= 20 && index < 60;
    const [traceId, root, atMs] = [id(32), id(16), START_MS + index * 500];
    const span = (kind, spanId, fromMs, toMs) => ({
      traceId,
      spanId,
      parentSpanId: spanId === root ? '' : root,
      kind,
      name: 'GET',
      startTimeUnixNano: `${atMs + fromMs}000000`,
      endTimeUnixNano: `${atMs + toMs}000000`,
      attributes: attributes({
        'http.request.method': 'GET',
        'http.response.status_code': isDown ? '503' : '200',
        'url.full': kind === 3 ? 'http://db/q' : 'http://orders/',
      }),
    });
    const calls = (isDown ? [0, 100, 200, 300] : [0]).map((ms) => span(3, id(16), ms, ms + 5));
    const resource = { attributes: attributes({ 'service.name': 'orders' }) };
    const resourceSpans = [{ resource, scopeSpans: [{ spans: [span(2, root, 0, 400), ...calls] }] }];
    return JSON.stringify({ resourceSpans, ...more(atMs) });
  });
}

const sent = async (args, input) =>
  JSON.parse((await replay([...args, '--json'], input)).stdout).notifications;

it('gives the webhook’s labels and annotations on the recording’s clock, whatever the order of the files', async () => {
  const all = lines(80);
  const halves = [0, 1].map((half) =>
    file(
      `${half}.jsonl`,
      all
        .filter((_, index) => index % 2 === half)
        .toReversed()
        .join('\r\n'),
    ),
  );
  const [inOrder, shuffled] = await Promise.all([sent(['-'], all.join('\n')), sent(halves, '')]);
  expect(inOrder[0]).toMatchObject({
    status: 'firing',
    labels: { alertname: 'RetryStorm', root_cause: 'db:80', severity: 'critical' },
    annotations: { incident_id: expect.any(String), summary: expect.stringContaining('orders') },
  });
  expect(inOrder[0].atMs - START_MS).toBeGreaterThan(11_000);
  expect(inOrder[0].atMs - START_MS).toBeLessThan(20_000);
  expect(inOrder.at(-1).status).toBe('resolved');
  expect(shuffled).toEqual(inOrder);
});

it('goes by receivedAtMs, and does not take the end of a recording for a recovery', async () => {
  const { stdout } = await replay([], lines(25, (atMs) => ({ receivedAtMs: atMs + 61_000 })).join('\n'));
  expect(stdout).toMatch(/^2026-01-01 00:01:1\d UTC firing: critical, db:80$/m);
  expect(stdout.replaceAll('\n', ' ')).toContain('Still firing when the recording ends: 1.');
});

it('takes thresholds from the collector’s file', async () => {
  const config = file('collector.yml', 'incidents: { ignore: [{ callee: "db*" }] }');
  expect(await sent(['--config', config], lines(40).join('\n'))).toEqual([]);
});

it('exits 2, naming the line, when receivedAtMs is in seconds', async () => {
  const { code, stderr } = await replay([], lines(1, (atMs) => ({ receivedAtMs: atMs / 1000 })).join('\n'));
  expect([code, stderr]).toEqual([2, expect.stringMatching(/line 1: "receivedAtMs" must be/)]);
});

it('gives back every span as it was, in the order of arrival', () => {
  const users = [{ at: 'a', perSecond: 300 }];
  const exports = playScenario({ calls: [{ from: 'a', to: 'b' }], users, durationMs: 25_000 });
  const recording = new Recording();
  for (const { span, atMs } of exports.toReversed()) recording.add([span], START_MS + atMs);
  const arrivals = [...recording.arrivals()];
  const times = arrivals.map(({ atMs }) => atMs);
  expect(times).toEqual(times.toSorted((a, b) => a - b));
  const texts = (spans) =>
    spans
      .map((span) => JSON.stringify(span))
      .sort()
      .join();
  expect(texts(arrivals.flatMap(({ spans }) => spans)) === texts(exports.map(({ span }) => span))).toBe(true);
});
