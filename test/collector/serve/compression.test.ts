import { expect, it, onTestFinished } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';

it.for([
  ['gzip, deflate, br', 'gzip'],
  ['gzip;q=0', null],
  ['identity', null],
])('answers Accept-Encoding: %s with %s', async ([accepted, encoding]) => {
  const collector = await startCollector({ port: 0 });
  onTestFinished(collector.close);
  const response = await fetch(`${collector.url}/metrics`, { headers: { 'accept-encoding': accepted } });
  expect(response.headers.get('content-encoding')).toBe(encoding);
  expect(await response.text()).toContain('stormgauge_collector_store_healthy 1');
});
