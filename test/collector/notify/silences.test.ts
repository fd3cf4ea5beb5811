import { expect, it, onTestFinished } from 'vitest';
import { startReceiver } from '../../support/receiver.js';
import { startAlerting, temporaryFolder } from './fixtures.js';

async function start(options = {}) {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const started = startAlerting(onTestFinished, { flags: { webhook: [receiver.url] }, ...options });
  const signature = () => ({ by: 'on-call', reason: 'planned failover', atMs: started.nowMs() });
  return {
    ...started,
    signature,
    silence: (name, seconds) => started.alerting.silences.add(name, seconds * 1000, signature()),
    /** What the receiver received, without the updates that repeat it. */
    async received() {
      await started.close();
      return receiver.accepted
        .flatMap(({ body }) => body.alerts.map(({ status, labels }) => `${status} ${labels.severity}`))
        .filter((text, index, all) => text !== all[index - 1]);
    },
  };
}

it('records an incident that begins and ends under a silence, and tells nobody', async () => {
  const { alerting, play, silence, received } = await start();
  silence('DB', 30);
  play('outage', 8);
  expect(alerting.active()).toEqual([]);
  play('healthy', 90);
  expect(alerting.incidents()).toMatchObject([{ rootCause: 'db', status: 'resolved' }]);
  expect(await received()).toEqual([]);
});

it('pages about another dependency', async () => {
  const { play, silence, received } = await start();
  silence('db-replica', 600);
  play('outage', 8);
  expect(await received()).toEqual(['firing critical']);
});

it('pages when the incident outlasts the silence, also over a restart', async () => {
  const dataDir = temporaryFolder(onTestFinished);
  const first = await start({ dataDir });
  first.silence('db', 20);
  first.play('outage', 10);
  expect(await first.received()).toEqual([]);

  const { alerting, play, received, nowMs } = await start({ dataDir, startMs: first.nowMs() });
  play('outage', 5);
  expect(alerting.active()).toEqual([]);
  play('outage', 10);
  expect(await received()).toEqual(['firing critical']);
  expect(alerting.silences.timelineOf(alerting.incidents()[0], nowMs()).map(({ text }) => text)).toEqual([
    'on-call silenced db for 20 s: planned failover',
    'The silence on db lapsed.',
  ]);
});

it('withholds an escalation, and still ends the warning that was sent', async () => {
  const { play, silence, received } = await start();
  play('healthy', 10);
  play('brownout', 16);
  silence('db', 600);
  play('outage', 8);
  play('healthy', 90);
  expect(await received()).toEqual(['firing warning', 'resolved warning']);
});

it('says whether lifting a silence would page anyone', async () => {
  const { alerting, play, silence } = await start();
  const effectOf = (each) => [alerting.shown(each).pagesOnLift, alerting.shown(each).liftEffect];
  const brief = silence('db', 10);
  expect(effectOf(brief)).toEqual([false, expect.stringContaining('no alert about db is firing')]);
  play('outage', 8);
  expect(effectOf(brief)).toEqual([true, expect.stringContaining('pages webhook at once')]);
  play('outage', 4);
  expect(effectOf(silence('db', 600))).toEqual([false, expect.stringContaining('went out before')]);
});

it('sends the withheld escalation when the silence is lifted', async () => {
  const { alerting, play, silence, signature, received } = await start();
  play('healthy', 10);
  play('brownout', 16);
  const { id } = silence('db', 600);
  play('outage', 8);
  alerting.silences.lift(id, signature());
  play('outage', 1);
  expect(await received()).toEqual(['firing warning', 'firing critical', 'resolved warning']);
});

it('tells PagerDuty and Slack of the first acknowledgement', async () => {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const receivers = [
    { type: 'pagerduty', url: `${receiver.url}/pagerduty`, routingKeyEnv: 'KEY' },
    { type: 'slack', urlEnv: 'HOOK' },
  ];
  const env = { KEY: 'key', HOOK: `${receiver.url}/slack` };
  const { alerting, play, signature, close } = await start({ settings: { notify: { receivers } }, env });
  play('outage', 8);
  for (const by of ['<!here>', 'second'])
    alerting.acknowledge(alerting.incidents()[0], { ...signature(), by });
  await close();
  const sent = (path) =>
    receiver.accepted.flatMap((request) => (request.path === path ? [request.body] : []));
  const [{ dedup_key }, ...later] = sent('/pagerduty');
  expect(later.filter(({ payload }) => !payload)).toMatchObject([{ event_action: 'acknowledge', dedup_key }]);
  expect(sent('/slack').slice(1)).toMatchObject([
    { text: expect.stringMatching(/^&lt;!here&gt; acknowledged the incident at db: planned failover http/) },
  ]);
});

it('lets a page that a silence has delayed be acknowledged, even if the incident already was', async () => {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const notify = { receivers: [{ type: 'pagerduty', url: receiver.url, routingKeyEnv: 'KEY' }] };
  const { alerting, play, silence, signature, close } = await start({
    settings: { notify },
    env: { KEY: 'key' },
  });
  silence('db', 10);
  play('outage', 8);
  const [incident] = alerting.incidents();
  alerting.acknowledge(incident, signature());
  play('outage', 4);
  expect(alerting.acknowledgements.standing(incident)).toEqual([]);
  alerting.acknowledge(incident, signature());
  await close();
  expect(receiver.accepted.at(-1).body.event_action).toBe('acknowledge');
});

it('pages about a relapse that outlasts the silence under which the incident had ended', async () => {
  const { alerting, play, silence, signature, received } = await start();
  play('healthy', 10);
  play('brownout', 16);
  const { id } = silence('db', 600);
  play('outage', 8);
  while (alerting.incidents()[0].status === 'firing') play('healthy', 1);
  play('outage', 8);
  expect([alerting.incidents().length, alerting.active()]).toEqual([1, []]);
  alerting.silences.lift(id, signature());
  play('outage', 1);
  expect(await received()).toEqual(['firing warning', 'resolved warning', 'firing critical']);
});

it('wants an incident acknowledged again once it has escalated', async () => {
  const { alerting, play, signature } = await start();
  play('healthy', 10);
  play('brownout', 16);
  const [incident] = alerting.incidents();
  alerting.acknowledge(incident, signature());
  play('outage', 8);
  expect(alerting.acknowledgements.standing(incident)).toEqual([]);
  alerting.acknowledge(incident, signature());
  expect(alerting.acknowledgements.timelineOf(incident)).toHaveLength(2);
});
