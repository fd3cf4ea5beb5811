import dns from 'node:dns';
import { expect, it, onTestFinished, vi } from 'vitest';
import { blankIncident } from '../../../src/analysis/incident.js';
import { Outbox } from '../../../src/collector/notify/outbox.js';
import { Pacing } from '../../../src/collector/notify/pacing.js';
import { receiversOf } from '../../../src/collector/notify/receivers.js';
import { StoredDeliveries } from '../../../src/collector/store/deliveries.js';
import { Store } from '../../../src/collector/store/store.js';
import { startReceiver } from '../../support/receiver.js';
import { recordingLog, schema } from './fixtures.js';

const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });
const gist = ({ body }) => `${body.commonLabels.root_cause} ${body.status}`;

function receiverOf(type, url) {
  const address = { webhook: { url }, slack: { urlEnv: 'URL' }, pagerduty: { url, routingKeyEnv: 'KEY' } };
  const { notify } = schema.parse({ notify: { receivers: [{ type, ...address[type] }] } });
  return receiversOf(notify, {}, { URL: url, KEY: 'k'.repeat(32) })[0];
}

async function startOutbox(type, host = '127.0.0.1') {
  const receiver = await startReceiver();
  const log = recordingLog();
  const results = [];
  const store = new Store(undefined, log);
  const outbox = new Outbox(
    receiverOf(type, receiver.url.replace('127.0.0.1', host)),
    new StoredDeliveries(store),
    {
      settings: schema.parse({}),
      store,
      log,
      externalUrl: () => 'http://collector.test',
      onDelivery: (_, result) => results.push(result),
    },
  );
  onTestFinished(() => outbox.close(0).then(() => receiver.stop()));
  function notify(change, rootCause, fields = {}) {
    const nowMs = Date.now();
    const status = change === 'resolved' ? change : 'firing';
    const incident = {
      ...blankIncident('a-1', rootCause, nowMs),
      status,
      severity: 'critical',
      summary: 'A storm.',
      ...fields,
    };
    outbox.add({ notification: { change, atMs: nowMs, incident } });
    outbox.wake(nowMs, () => []);
  }
  return { receiver, outbox, notify, results, log };
}

it.for([
  ['never answers', () => {}],
  ['answers 500', (response) => response.writeHead(500).end()],
  ['answers 404', (response) => response.writeHead(404).end()],
  ['answers 400', (response) => response.writeHead(400).end()],
])('sends a later page at once, although the receiver %s to earlier ones', async ([, misbehave]) => {
  const { receiver, notify, outbox } = await startOutbox('webhook');
  receiver.answer = (response, request) =>
    gist(request) === 'late firing' ? response.end() : misbehave(response);
  for (let count = 0; count < 20; count++) notify('opened', `early-${count}`);
  await until(() => receiver.requests.length >= 20);
  notify('opened', 'late');
  await until(() => receiver.accepted.length === 1);
  await until(() => outbox.pending().length === 20);
  expect(receiver.accepted.map(gist)).toEqual(['late firing']);
});

it('looks a name up once while the lookup hangs, which leaves the resolver free for other receivers', async () => {
  const lookup = vi.spyOn(dns.promises, 'lookup').mockReturnValue(new Promise(() => {}));
  onTestFinished(() => lookup.mockRestore());
  const { notify } = await startOutbox('webhook', 'localhost');
  for (const rootCause of ['a', 'b', 'c']) notify('opened', rootCause);
  await until(() => lookup.mock.calls.length > 0);
  expect(lookup).toHaveBeenCalledTimes(1);
});

it('replaces an update that is still waiting with the newer one', async () => {
  const { receiver, notify, outbox } = await startOutbox('webhook');
  notify('opened', 'db');
  for (const summary of ['older', 'newer']) notify('updated', 'db', { summary });
  await until(() => outbox.pending().length === 0);
  expect(receiver.accepted.slice(1).map(({ body }) => body.commonAnnotations.summary)).toEqual(['newer']);
});

it('pages through PagerDuty in a minimal form when the full one gets a 400', async () => {
  const { receiver, notify, results } = await startOutbox('pagerduty');
  receiver.answer = (response, { body }) => response.writeHead(body.links ? 400 : 202).end();
  notify('opened', 'db');
  await until(() => results.length === 2);
  expect(results).toEqual(['rejected', 'delivered']);
  expect(receiver.accepted[0].body).toMatchObject({
    event_action: 'trigger',
    dedup_key: receiver.requests[0].body.dedup_key,
    payload: {
      severity: 'critical',
      summary: expect.stringContaining('http://collector.test/#/incidents/a-1'),
    },
  });
});

it('keeps a page that is refused in both forms until its incident ends, and counts its loss', async () => {
  const { receiver, notify, results, outbox, log } = await startOutbox('pagerduty');
  receiver.answer = (response, { body }) => response.writeHead(body.payload ? 400 : 202).end();
  notify('opened', 'db');
  await until(() => results.length === 2);
  notify('updated', 'db');
  expect(outbox.pending()).toHaveLength(2);
  expect(log.lines.at(-1)).toMatch(/^error .*answered 400.*The alert is kept/);
  notify('resolved', 'db');
  await until(() => outbox.pending().length === 0);
  expect(results).toEqual(['rejected', 'rejected', 'dropped', 'delivered']);
});

it('goes on, and counts the loss, when a stored alert cannot be written out', async () => {
  const { receiver, notify, results, outbox } = await startOutbox('webhook');
  notify('opened', 'db');
  notify('resolved', 'db');
  outbox.pending()[1].notification.incident.startedAtMs = 1e99;
  notify('opened', 'db');
  await until(() => outbox.pending().length === 0);
  expect([results, receiver.accepted.length]).toEqual([['delivered', 'dropped', 'delivered'], 2]);
});

it.for(['界'.repeat(400_000), '"'.repeat(400_000), ' '])(
  "stays within PagerDuty's sizes (%#)",
  async (text) => {
    const { receiver, notify } = await startOutbox('pagerduty');
    notify('opened', text, { summary: `${text}.`, notes: [text], advice: [text], path: [text] });
    const { body, headers } = await until(() => receiver.requests[0]);
    expect(Number(headers['content-length'])).toBeLessThan(512_000);
    expect(Buffer.byteLength(body.payload.summary)).toBeLessThanOrEqual(1024);
    expect(body.payload.source.trim()).not.toBe('');
  },
);

it.for([
  ['pagerduty', 120, 60_000],
  ['slack', 5, 5000],
])('sends %s at most %i requests in %i ms, and keeps some for pages', ([type, requests, perMs]) => {
  const pacing = new Pacing(receiverOf(type, 'http://receiver.test').rateLimit);
  const sendAll = (urgent, nowMs) => {
    for (let sent = 0; ; sent++) {
      const finish = pacing.begin({ urgent, isRetry: false }, nowMs);
      if (!finish) return sent;
      finish({ result: 'delivered' }, nowMs);
    }
  };
  const [routine, pages] = [sendAll(false, 0), sendAll(true, 0)];
  expect([routine + pages, pages > 0]).toEqual([requests, true]);
  expect([sendAll(true, perMs - 1), sendAll(true, perMs)]).toEqual([0, requests]);
});

it('makes no storm of retries at a receiver that is down, however many alerts wait', () => {
  const pacing = new Pacing();
  let retries = 0;
  for (let nowMs = 0; nowMs < 60_000; nowMs += 50)
    for (let alert = 0; alert < 200; alert++) {
      const finish = pacing.begin({ urgent: true, isRetry: true }, nowMs);
      finish?.({ result: 'failed', problem: 'it answered 503' }, nowMs);
      if (finish) retries++;
    }
  expect(retries).toBeGreaterThan(10);
  expect(retries).toBeLessThan(40);
});
