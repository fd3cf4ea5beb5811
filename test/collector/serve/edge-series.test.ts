import { expect, it } from 'vitest';
import { EdgeSeries } from '../../../src/collector/serve/edge-series.js';

const edgeFrom = (caller) => ({
  caller,
  callee: 'db',
  kind: 'call',
  calls: 1,
  attempts: 4,
  extraAttempts: 3,
  failures: 4,
  denied: 0,
});

it("keeps a service's name inside its label", () => {
  const { text } = new EdgeSeries(5, () => false).render([edgeFrom('a\\"} 9\nup')]);
  expect(text).toContain('\nstormgauge_edge_attempts_total{caller="a\\\\\\"} 9\\nup",callee="db"} 4\n');
});

it('gives a newcomer series only once an older edge has expired', () => {
  const series = new EdgeSeries(5, () => false);
  series.render([edgeFrom('old')]);
  expect(series.render([edgeFrom('new'), edgeFrom('old')])).toEqual({
    text: expect.not.stringContaining('"new"'),
    edgesLeftOut: 1,
  });
  expect(series.render([edgeFrom('new')])).toEqual({
    text: expect.stringContaining('"new"'),
    edgesLeftOut: 0,
  });
});

it('marks the edges of a queue, and no others', () => {
  const { text } = new EdgeSeries(10, () => false).render([
    { ...edgeFrom('jobs'), kind: 'delivery' },
    edgeFrom('web'),
  ]);
  expect(text.match(/^stormgauge_edge_kind.*/gm)).toEqual([
    'stormgauge_edge_kind{caller="jobs",callee="db",kind="delivery"} 1',
  ]);
});

it('marks the edges that incidents ignore, and no others', () => {
  const { text } = new EdgeSeries(10, ({ caller }) => caller === 'cron').render([
    edgeFrom('cron'),
    edgeFrom('web'),
  ]);
  expect(text.match(/^stormgauge_edge_ignored.*/gm)).toEqual([
    'stormgauge_edge_ignored{caller="cron",callee="db"} 1',
  ]);
});
