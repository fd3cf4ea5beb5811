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

    // A user comes every other second, so those two charts have only dots to show.
    const hasSeries = await page.$$eval('canvas', (canvases) =>
      canvases.map((canvas) => {
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        return data.some((red, i) => i % 4 === 0 && data[i + 3] > 128 && Math.abs(red - data[i + 2]) > 100);
      }),
    );
    expect(hasSeries).toEqual([true, true, true, true]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.viewport.width);
    expect([...faults, ...(await accessibilityFaults(page))]).toEqual([]);
  });
});
