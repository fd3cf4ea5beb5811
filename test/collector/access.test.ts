import { once } from 'node:events';
import { get } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startCollector } from '../../dist/collector/collector.js';
import { settingsSchema } from '../../dist/collector/settings.js';
import { Access } from '../../src/collector/access.js';

const TOKENS = { STORMGAUGE_INGEST_TOKEN: 'for-spans\n', STORMGAUGE_READ_TOKEN: 'for:people' };
const accessOn = (host, options = {}) =>
  new Access({ host, env: {}, allowUnauthenticated: false, allowedHosts: [], ...options });

describe('starting', () => {
  it.each(['127.0.0.1', '127.8.0.1', '::1', 'localhost'])('needs no token on %s', (host) => {
    expect(accessOn(host).grants('ingest', undefined)).toBe(true);
  });

  it.each(['0.0.0.0', '::', '192.0.2.7', 'collector.example'])('needs both tokens on %s', (host) => {
    expect(() => accessOn(host)).toThrow('Set STORMGAUGE_INGEST_TOKEN and STORMGAUGE_READ_TOKEN');
    expect(() => accessOn(host, { env: { ...TOKENS, STORMGAUGE_READ_TOKEN: ' ' } })).toThrow(
      'Set STORMGAUGE_READ_TOKEN,',
    );
    expect(accessOn(host, { env: TOKENS }).hostProblem('any.example')).toBeNull();
    expect(accessOn(host, { env: TOKENS, allowedHosts: ['ours'] }).hostProblem('any.example')).toContain(
      'allowedHosts',
    );
    expect(accessOn(host, { allowUnauthenticated: true }).grants('read', undefined)).toBe(true);
  });
});

describe('a collector on loopback with tokens', () => {
  let collector;
  beforeAll(async () => {
    const settings = settingsSchema.parse({
      allowedHosts: ['Storms.example'],
      externalUrl: 'https://proxy.example/storms',
    });
    collector = await startCollector({ port: 0, env: TOKENS, settings });
  });
  afterAll(() => collector.close());

  async function statusOf(path, headers = {}) {
    const [response] = await once(get(collector.url + path, { headers }), 'response');
    return response.resume().statusCode;
  }

  it.each(['/', '/metrics', '/api/v1/edges', '/api/v1/incidents/x', '/api/v1/status'])(
    'shows %s only for the read token',
    async (path) => {
      for (const authorization of ['', 'Bearer', 'Bearer for-spans', 'for:people'])
        expect(await statusOf(path, { authorization })).toBe(401);
      for (const authorization of ['bearer for:people', `Basic ${btoa('anyone:for:people')}`])
        expect(await statusOf(path, { authorization })).toBe(path.endsWith('/x') ? 404 : 200);
    },
  );

  it('answers probes without a token', async () => {
    expect([await statusOf('/healthz'), await statusOf('/readyz')]).toEqual([200, 200]);
  });

  it.each([
    ['localhost:1234', 200],
    ['[::1]:4318', 200],
    ['storms.example.', 200],
    ['proxy.example', 200],
    ['rebound.example', 403],
    ['127.0.0.1.rebound.example', 403],
    ['localhost.rebound.example:4318', 403],
  ])('answers Host %s with %i', async (host, expected) => {
    expect(await statusOf('/api/v1/edges', { host, authorization: 'Bearer for:people' })).toBe(expected);
  });

  it('takes no spans under an unknown Host', async () => {
    const headers = {
      host: 'rebound.example',
      authorization: 'Bearer for-spans',
      'content-type': 'application/json',
    };
    const [response] = await once(get(`${collector.url}/v1/traces`, { method: 'POST', headers }), 'response');
    expect(response.resume().statusCode).toBe(403);
  });

  it('serves the page under a policy that allows nothing from elsewhere', async () => {
    const { headers } = await fetch(collector.url, { headers: { authorization: 'Bearer for:people' } });
    expect(headers.get('content-type')).toContain('text/html');
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  });
});
