import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { GENERATED_FILES } from '../../dashboards/src/files.js';
import { AGENT_METRICS } from '../../src/conventions/agent-metrics.js';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import { DENIAL_REASONS, REFUSAL_REASONS } from '../../src/conventions/reasons.js';
import { dashboardQueries, readDashboards } from '../support/dashboard-queries.js';

it.each(Object.entries(GENERATED_FILES))('%s is what `npm run generate` writes', (path, text) => {
  expect(readFileSync(path, 'utf8')).toBe(text);
});

it('explains every reason in the reference', () => {
  for (const reason of [...DENIAL_REASONS, ...REFUSAL_REASONS]) {
    expect(GENERATED_FILES['docs/metrics.md']).toContain(`| \`${reason}\` |`);
  }
});

it('queries only metrics that the code defines, with no variable left unfilled', () => {
  const defined = [...Object.values(AGENT_METRICS), ...Object.values(COLLECTOR_METRICS)].map(
    ({ name }) => name,
  );
  for (const { expr } of dashboardQueries({ service: 'orders' })) {
    expect(expr).not.toContain('$');
    for (const name of expr.match(/stormgauge[\w:]+/g)) {
      expect(defined).toContain(name.replace(/_(sum|count|bucket)$/, ''));
    }
  }
});

describe.each(readDashboards())('$uid', (dashboard) => {
  const panels = dashboard.panels.filter(({ type }) => type !== 'row');

  it('gives every panel a description, a unit and the data source variable', () => {
    expect(dashboard.templating.list[0]).toMatchObject({ name: 'datasource', type: 'datasource' });
    for (const panel of panels) {
      expect(panel.description, panel.title).toMatch(/\w.*\.$/);
      expect(panel.fieldConfig.defaults.unit, panel.title).toBeTruthy();
      expect(panel.datasource.uid).toBe(`\${datasource}`);
    }
  });

  it('lays panels inside the grid with no overlap', () => {
    const cells = dashboard.panels.flatMap(({ gridPos: { x, y, w, h } }) => {
      expect(x + w).toBeLessThanOrEqual(24);
      return Array.from({ length: w * h }, (_, cell) => `${x + (cell % w)},${y + Math.floor(cell / w)}`);
    });
    expect(new Set(cells).size).toBe(cells.length);
  });

  it('links to the other dashboards, and to none that does not exist', () => {
    const all = readDashboards();
    for (const other of all) expect(other.tags).toEqual(expect.arrayContaining(dashboard.links[0].tags));
    for (const [, uid] of JSON.stringify(dashboard).matchAll(/"\/d\/([\w-]+)/g)) {
      expect(all.map((other) => other.uid)).toContain(uid);
    }
  });
});
