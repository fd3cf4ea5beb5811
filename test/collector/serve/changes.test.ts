import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';
import { launchCollector } from '../../support/collector.js';
import { exportOf, outage } from '../../support/exports.js';
import { temporaryFolder } from '../notify/fixtures.js';

const env = { STORMGAUGE_READ_TOKEN: 'read', STORMGAUGE_CONTROL_TOKEN: 'control' };

it('keeps an acknowledgement and a silence, with who and why, through kill -9', async () => {
  const options = { data: temporaryFolder(onTestFinished), env };
  let collector = await launchCollector(options);
  onTestFinished(() => collector.stop('SIGKILL'));
  const { id } = await vi.waitUntil(
    async () => {
      await collector.send(exportOf({ orders: outage(6000) }));
      return (await collector.get('/api/v1/incidents?brief')).incidents[0];
    },
    { timeout: 40_000, interval: 500 },
  );
  expect((await collector.get('/api/v1/services')).services).toMatchObject([{ service: 'orders' }]);
  await collector.post(`/api/v1/incidents/${id}/acknowledge`, { by: 'on-call', reason: 'looking\ninto it' });
  const silence = await collector.post('/api/v1/silences', { dependency: 'db', forMs: 3_600_000, by: 'dba' });
  const again = await collector.post('/api/v1/silences', { dependency: 'DB', forMs: 3_600_000, by: 'other' });
  expect(again).toMatchObject({ id: silence.id, by: 'dba', repeated: true });
  for (let click = 0; click < 2; click++)
    await collector.post(`/api/v1/incidents/${id}/acknowledge`, { by: 'second' });
  await collector.stop('SIGKILL');

  collector = await launchCollector(options);
  expect((await collector.get('/api/v1/incidents')).incidents).toMatchObject([
    {
      id,
      acknowledged: { by: 'on-call', reason: 'looking into it' },
      acknowledgements: [{ by: 'on-call' }, { by: 'second' }],
      silenced: silence,
    },
  ]);
  expect(await collector.metric('stormgauge_dependency_silenced', { root_cause: 'db' })).toBe(1);
  const lift = () =>
    fetch(`${collector.url}/api/v1/silences/${silence.id}`, {
      method: 'DELETE',
      headers: { authorization: 'Bearer control' },
    });
  expect([(await lift()).status, (await lift()).status]).toEqual([200, 404]);
  const { timeline, silenced } = (await collector.get(`/api/v1/incidents/${id}`)).incident;
  expect(silenced).toBeUndefined();
  expect(timeline.filter(({ kind }) => /silence|acknowledgement/.test(kind)).map(({ text }) => text)).toEqual(
    [
      'on-call acknowledged the incident: looking into it',
      expect.stringMatching(/^dba silenced db for (1 h|60 min)\.$/),
      'second acknowledged the incident.',
      'Someone lifted the silence on db.',
    ],
  );
  const { audit } = await collector.get('/api/v1/audit');
  expect(audit.map(({ event }) => event)).toEqual(['lifted', 'acknowledged', 'silenced', 'acknowledged']);
});

describe('a request that is refused', () => {
  let collector: Awaited<ReturnType<typeof startCollector>>;
  beforeAll(async () => {
    collector = await startCollector({ port: 0, env });
  });
  afterAll(() => collector.close());
  const valid = { dependency: 'db', forMs: 60_000 };

  it.for([
    [401, /control token/, valid, { authorization: 'Bearer read' }],
    [401, /control token/, valid, { authorization: `Basic ${btoa('name:control')}` }],
    [403, /another site/, valid, { origin: 'http://elsewhere.test' }],
    [415, /Media Type/, valid, { 'content-type': 'text/plain' }],
    [400, /^forMs: /, { dependency: 'db' }],
    [400, /7 days/, { ...valid, forMs: 1e12 }],
    [400, /^dependency: /, { ...valid, dependency: ' ' }],
    [400, /resaon/, { ...valid, resaon: 'typo' }],
    [413, /too large/, { ...valid, reason: 'x'.repeat(20_000) }],
  ])('gets %i %s, and silences nothing', async ([status, error, body, headers]) => {
    const response = await fetch(`${collector.url}/api/v1/silences`, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { authorization: 'Bearer control', 'content-type': 'application/json', ...headers },
    });
    expect([response.status, (await response.json()).error]).toEqual([status, expect.stringMatching(error)]);
    expect(collector.api.silences().silences).toEqual([]);
  });

  it.for(['incidents', 'traces'])(
    'is told that no such id is among the %s, however long it is',
    async (name) => {
      const response = await fetch(`${collector.url}/api/v1/${name}/${'a'.repeat(8000)}`, {
        headers: { authorization: 'Bearer read' },
      });
      expect([response.status, (await response.json()).error]).toEqual([404, expect.stringMatching(/^No /)]);
    },
  );
});
