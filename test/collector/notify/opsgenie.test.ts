// The stand-in keeps alerts as Opsgenie's Alert API documents it: by alias, with its limits and its 202.
import { expect, it, onTestFinished, vi } from 'vitest';
import { startReceiver } from '../../support/receiver.js';
import { startAlerting } from './fixtures.js';

async function startOpsgenie() {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const alerts = new Map();
  function statusOf({ method, path, headers, body }) {
    if (headers.authorization !== 'GenieKey the-key') return 401;
    if (body.message?.length > 130 || body.description?.length > 15_000) return 422;
    if (`${method} ${path}` === 'POST /eu/v2/alerts') {
      alerts.set(body.alias, { ...body, status: 'open', count: (alerts.get(body.alias)?.count ?? 0) + 1 });
      return 202;
    }
    const [, alias, action] = /^\/eu\/v2\/alerts\/([^/]+)\/(\w+)\?identifierType=alias$/.exec(path) ?? [];
    const change = {
      'POST close': { status: 'closed' },
      'POST acknowledge': { acknowledgedBy: body.user, note: body.note },
      'PUT message': { message: body.message },
      'PUT description': { description: body.description },
    }[`${method} ${action}`];
    if (!change || !alerts.has(alias)) return 404;
    Object.assign(alerts.get(alias), change);
    return 202;
  }
  receiver.answer = (response, request) => response.writeHead(statusOf(request)).end('{}');
  return { receiver, alerts: () => [...alerts.values()] };
}

it('opens, escalates, acknowledges, updates and closes an alert, each at its own address', async () => {
  const { receiver, alerts } = await startOpsgenie();
  const notify = { receivers: [{ type: 'opsgenie', apiKeyEnv: 'KEY', url: `${receiver.url}/eu/` }] };
  const { alerting, play, nowMs } = startAlerting(onTestFinished, {
    settings: { notify, incidents: { resolveAfter: '7s' } },
    env: { KEY: 'the-key' },
    callee: 'db-'.repeat(50),
  });
  const delivered = () =>
    vi.waitUntil(() => alerting.dispatcher.pending()[0].count === 0, { timeout: 30_000 });
  play('healthy', 10);
  play('brownout', 16);
  await delivered();
  expect(alerts()).toMatchObject([{ status: 'open', priority: 'P3' }]);

  play('outage', 10);
  const [incident] = alerting.incidents();
  alerting.acknowledge(incident, { by: 'on-call', reason: 'looking', atMs: nowMs() });
  alerting.dispatcher.notify('updated', { ...incident, summary: 'It has grown.' }, nowMs());
  alerting.dispatcher.dispatch(nowMs());
  await delivered();
  expect(alerts()).toMatchObject([
    { status: 'closed', count: 1 },
    {
      status: 'open',
      count: 1,
      priority: 'P1',
      acknowledgedBy: 'on-call',
      note: 'looking',
      message: 'It has grown.',
    },
  ]);
  expect(alerts()[1].description).toContain(`http://collector.test:4318/#/incidents/${incident.id}`);

  play('healthy', 90);
  await delivered();
  expect(alerts().map(({ status }) => status)).toEqual(['closed', 'closed']);
  expect(receiver.accepted).toEqual(receiver.requests);
});
