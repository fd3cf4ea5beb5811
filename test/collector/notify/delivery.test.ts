import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it, vi } from 'vitest';
import { receiversOf } from '../../../src/collector/notify/receivers.js';
import { testReceiver } from '../../../src/collector/notify/test-alert.js';
import { parseSettings } from '../../../src/conventions/settings-file.js';
import { alertmanagerProgram, startAlertmanager } from '../../support/alertmanager.js';
import { startReceiver } from '../../support/receiver.js';
import { schema, startAlerting, temporaryFolder } from './fixtures.js';

const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });
const answering = (status, headers) => (response) => response.writeHead(status, headers).end();
const gist = ({ body }) => body.alerts.map(({ status, labels }) => `${status} ${labels.severity}`).join(', ');
const HOSTILE = '<!channel> <img src=x onerror=alert(1)>&\n\u001b[2J';

async function receiving(onTestFinished) {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  return receiver;
}

/** Plays a warning that gets worse and then ends, and returns what one receiver got. */
async function wholeStorm(onTestFinished, settings, options = {}) {
  const receiver = await receiving(onTestFinished);
  const { alerting, play } = startAlerting(onTestFinished, {
    settings: { notify: { receivers: [settings(receiver.url)] } },
    env: { HOOK: `${receiver.url}/T0/secret`, KEY: 'routing-key' },
    ...options,
  });
  play('healthy', 10);
  play('brownout', 16);
  play('outage', 6);
  play('healthy', 15);
  await alerting.close();
  return receiver.requests;
}

describe('protocols', () => {
  it('sends a webhook once on opening, once on getting worse and once on resolving', async ({
    expect,
    onTestFinished,
  }) => {
    const requests = await wholeStorm(onTestFinished, (url) => ({ type: 'webhook', url, tokenEnv: 'KEY' }));
    expect(requests.map(gist)).toEqual([
      'firing warning',
      'firing critical, resolved warning',
      'resolved critical',
    ]);
    const [opened, worse, ended] = requests.map((request) => request.body);
    const labels = { alertname: 'RetryStorm', root_cause: 'db', severity: 'warning' };
    expect(opened).toMatchObject({
      version: '4',
      status: 'firing',
      receiver: 'webhook',
      commonLabels: labels,
    });
    expect(opened.alerts[0]).toMatchObject({
      endsAt: '0001-01-01T00:00:00Z',
      generatorURL: `http://collector.test:4318/#/incidents/${opened.commonAnnotations.incident_id}`,
      annotations: {
        chain: 'orders → db (3 attempts)',
        amplification: '2×',
        user_failure_share: '0%',
      },
    });
    expect(worse.alerts[1].fingerprint).toBe(opened.alerts[0].fingerprint);
    expect(ended.alerts[0].fingerprint).toBe(worse.alerts[0].fingerprint);
    expect(ended).toMatchObject({ status: 'resolved', groupKey: opened.groupKey });
    expect(requests[0].headers.authorization).toBe('Bearer routing-key');
  });

  it('tells a receiver of critical alerts nothing of the warning', async ({ expect, onTestFinished }) => {
    const requests = await wholeStorm(onTestFinished, (url) => ({
      type: 'webhook',
      url,
      minSeverity: 'critical',
    }));
    expect(requests.map(gist)).toEqual(['firing critical', 'resolved critical']);
  });

  it('keeps a hostile name as text in Slack, within its limits', async ({ expect, onTestFinished }) => {
    const callee = HOSTILE + '&'.repeat(4000);
    const requests = await wholeStorm(onTestFinished, () => ({ type: 'slack', urlEnv: 'HOOK' }), { callee });
    expect(requests.map(({ body }) => body.text.split(':')[0])).toEqual(['Warning', 'Critical', 'Resolved']);
    for (const { body } of requests) {
      const [header, ...sections] = body.blocks.slice(0, -1).map((block) => block.text.text);
      expect(header).toContain('&lt;!channel&gt;');
      expect(header.length).toBeLessThanOrEqual(150);
      for (const text of [body.text, header, ...sections]) {
        expect(text.replaceAll('\n', '')).not.toMatch(/[<>\p{Cc}]|&(?!amp;|lt;|gt;)/u);
        expect(text.length).toBeLessThanOrEqual(3000);
      }
    }
  });

  it('resolves in PagerDuty each key that it triggered', async ({ expect, onTestFinished }) => {
    const settings = (url) => ({ type: 'pagerduty', url, routingKeyEnv: 'KEY' });
    const events = (await wholeStorm(onTestFinished, settings, { callee: 'x'.repeat(2000) })).map(
      ({ body }) => body,
    );
    const [warning, critical] = events.map((event) => event.dedup_key);
    expect(critical).not.toBe(warning);
    expect(events).toMatchObject([
      { event_action: 'trigger', routing_key: 'routing-key', payload: { severity: 'warning' } },
      { event_action: 'trigger', payload: { severity: 'critical' } },
      { event_action: 'resolve', routing_key: 'routing-key', dedup_key: warning },
      { event_action: 'resolve', dedup_key: critical },
    ]);
    expect(Buffer.byteLength(events[1].payload.summary)).toBe(1024);
  });

  it('reminds Alertmanager of a firing alert', async ({ expect, onTestFinished }) => {
    const receiver = await receiving(onTestFinished);
    const { play } = startAlerting(onTestFinished, { flags: { alertmanager: [`${receiver.url}/am/`] } });
    await until(() => play('outage', 1) ?? receiver.requests.length >= 3);
    for (const { path, body } of receiver.requests) {
      expect(path).toBe('/am/api/v2/alerts');
      expect(Date.parse(body[0].endsAt)).toBeGreaterThan(Date.now() + 60_000);
    }
  });

  it.skipIf(!alertmanagerProgram)(
    'pages once through a real Alertmanager, and resolves',
    async ({ expect, onTestFinished }) => {
      const receiver = await receiving(onTestFinished);
      const alertmanager = await startAlertmanager({ webhookUrl: receiver.url });
      onTestFinished(() => alertmanager.stop());
      const { play } = startAlerting(onTestFinished, {
        flags: { alertmanager: [alertmanager.url] },
        callee: HOSTILE,
      });
      await until(() => play('outage', 4) ?? alertmanager.alerts().then((alerts) => alerts.length > 0));
      await until(() => receiver.requests.length === 1);
      play('healthy', 15);
      await until(() => play('healthy', 1) ?? receiver.requests.length === 2);
      expect(receiver.requests.map((request) => `${request.path} ${gist(request)}`)).toEqual([
        '/page firing critical',
        '/page resolved critical',
      ]);
    },
  );
});

describe.concurrent('a receiver in trouble', () => {
  it('gets its alerts late and in order, and holds up no other', async ({ expect, onTestFinished }) => {
    const [down, hung, well] = await Promise.all([1, 2, 3].map(() => receiving(onTestFinished)));
    down.answer = answering(503);
    hung.answer = () => {};
    const { alerting, play, results } = startAlerting(onTestFinished, {
      flags: { webhook: [down.url, hung.url, well.url] },
    });
    play('outage', 8);
    play('healthy', 15);
    await until(
      () =>
        play('healthy', 1) ??
        (results.includes('webhook failed') && alerting.dispatcher.pending()[2].count === 0),
    );
    expect(alerting.dispatcher.pending().map(({ count }) => count)).toEqual([2, 2, 0]);
    down.answer = hung.answer = answering(200);
    await until(() => down.accepted.length === 2);
    expect(down.accepted.map(gist)).toEqual(['firing critical', 'resolved critical']);
  });

  it('is left alone for as long as Retry-After says', async ({ expect, onTestFinished }) => {
    const receiver = await receiving(onTestFinished);
    receiver.answer = (response) =>
      answering(receiver.requests.length > 1 ? 200 : 429, { 'retry-after': '1' })(response);
    const { play } = startAlerting(onTestFinished, { flags: { webhook: [receiver.url] } });
    await until(() => play('outage', 1) ?? receiver.accepted.length === 1);
    expect(receiver.requests[1].atMs - receiver.requests[0].atMs).toBeGreaterThanOrEqual(990);
  });

  it('is not pressed with a message that it calls bad', async ({ expect, onTestFinished }) => {
    const receiver = await receiving(onTestFinished);
    receiver.answer = answering(400);
    const { alerting, play, results } = startAlerting(onTestFinished, { flags: { webhook: [receiver.url] } });
    play('outage', 8);
    await alerting.close();
    expect(results).toEqual(['webhook rejected', 'webhook rejected']);
    expect(alerting.dispatcher.pending()).toEqual([{ receiver: 'webhook', count: 1 }]);
  });

  it.for([401, 404, 302])(
    'keeps its alert through a %i and a restart, and no secret is logged',
    async (status, { expect, onTestFinished }) => {
      const receiver = await receiving(onTestFinished);
      receiver.answer = answering(status, { location: '/elsewhere' });
      const options = {
        dataDir: temporaryFolder(onTestFinished),
        flags: { webhook: [`${receiver.url.replace('//', '//user:hunter%32@')}/hunter2?token=hunter2`] },
      };
      const first = startAlerting(onTestFinished, options);
      first.play('outage', 8);
      await first.close();
      expect(first.log.lines.join()).toContain(`it answered ${status}`);
      expect(first.log.lines.join()).not.toContain('hunter');

      receiver.answer = answering(204);
      await startAlerting(onTestFinished, options).close();
      expect(receiver.accepted.map(gist)).toEqual(['firing critical']);
      expect(receiver.accepted[0].headers.authorization).toBe(`Basic ${btoa('user:hunter2')}`);
    },
  );
});

it('sends a test alert to each receiver, and says which failed', async ({ expect, onTestFinished }) => {
  const [well, broken] = await Promise.all([1, 2].map(() => receiving(onTestFinished)));
  broken.answer = answering(500);
  const receivers = receiversOf({ enabled: true, receivers: [] }, { webhook: [well.url, broken.url] }, {});
  const problems = await Promise.all(receivers.map((each) => testReceiver(each, 'http://collector.test')));
  expect(problems).toEqual([null, 'it answered 500']);
  expect(well.requests.map(gist)).toEqual(['firing warning', 'resolved warning']);
  expect(well.requests[0].body.commonLabels.alertname).toBe('StormgaugeTest');
});

it('accepts the manual’s example, whose values are the defaults', ({ expect }) => {
  const [, text] = /```yaml\n(.*?)```/s.exec(
    readFileSync(join(__dirname, '../../../docs/alerting.md'), 'utf8'),
  );
  const { incidents } = parseSettings(text, schema, 'alerting.md');
  expect(schema.parse({})).toMatchObject({ incidents: { ...incidents, ignore: [] } });
});

it('detects, and sends nothing, with notify off', ({ expect, onTestFinished }) => {
  const settings = { notify: { enabled: false, receivers: [{ type: 'slack', urlEnv: 'UNSET' }] } };
  const { alerting, play } = startAlerting(onTestFinished, { settings });
  play('outage', 8);
  expect(alerting.active()).toMatchObject([{ rootCause: 'db', severity: 'critical' }]);
  expect(alerting.dispatcher.pending()).toEqual([]);
});

it.for([
  [
    'notify: { receivers: [{ type: slack, urlEnv: UNSET }] }',
    /Receiver slack: the environment variable UNSET is not set/,
  ],
  ['notify: { receivers: [{ type: slack, urlEnv: BAD }] }', /BAD must be an http/],
  ['notify: { receivers: [{ type: slack, urlEnv: "https://hooks.test/hunter2" }] }', /not the secret itself/],
  ['notify: { receivers: [{ type: webhook }] }', /either url or urlEnv/],
  ['notify: { receivers: [{ type: slak }] }', /Did you mean "slack"/],
  [
    'notify: { receivers: [{ type: slack, name: a, urlEnv: A }, { type: slack, name: a, urlEnv: B }] }',
    /named a/,
  ],
  ['incidents: { amplification: 1 }', /c.yml:1: incidents.amplification: expected a factor above 1/],
  ['incidents: { ignore: [{}] }', /ignore every edge/],
  ['store: { retention: 30 }', /with its unit/],
])('refuses %s, and quotes no secret', ([text, message], { expect, onTestFinished }) => {
  const start = () =>
    startAlerting(onTestFinished, { env: { BAD: 'hunter2' }, parsed: parseSettings(text, schema, 'c.yml') });
  expect(start).toThrow(message);
  expect(start).not.toThrow('hunter2');
});
