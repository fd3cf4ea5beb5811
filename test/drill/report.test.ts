import { describe, expect, it, onTestFinished } from 'vitest';
import { compare } from '../../src/drill/simulation/comparison.js';
import { renderComparison } from '../../src/drill/simulation/report.js';
import { parseTopology } from '../../src/drill/simulation/topology.js';
import { variantsOf } from '../../src/drill/simulation/variants.js';
import { accessibilityFaults, CHROMIUM, launchChromium, openTab, PHONE } from '../ui/browser.js';

const LONG_NAME = 'a-service-with-a-very-long-name'.replaceAll('-', '_').repeat(3);

describe.skipIf(!CHROMIUM)('an HTML report in a browser', () => {
  it('draws every chart, fits a phone and passes the accessibility check', async () => {
    const topology = parseTopology(
      `
duration: 20s
users: { to: api, perSecond: 0.5 }
services: { api: { calls: [{ to: ${LONG_NAME}, attempts: 3 }] }, ${LONG_NAME}: {} }
events: [{ at: 2s, for: 3s, service: ${LONG_NAME}, failures: 100% }, { at: 9s, service: api, latency: 1s }]`,
      'my.yaml',
    );
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const { page, faults } = await openTab(browser, 'about:blank', PHONE);
    await page.setContent(renderComparison(compare(topology, variantsOf(topology), 1, 'my.yaml')));

    // A user comes every other second, so each value in two of the charts stands alone.
    const lengths = await page.$$eval('.chart .info .top', (lines) =>
      lines.map((line) => line.getTotalLength()),
    );
    expect(lengths.map((length) => length > 50)).toEqual([true, true, true, true]);
    expect(await page.locator('.lead').textContent()).toMatch(
      /^In fault 1, .* serves .*% of users.* In fault 2, /,
    );
    await page.locator('.chart svg').first().hover();
    expect(await page.locator('.legend').first().textContent()).toMatch(/^At \d+ s\d+\/s /);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.viewport.width);
    expect([...faults, ...(await accessibilityFaults(page))]).toEqual([]);
  });
});
