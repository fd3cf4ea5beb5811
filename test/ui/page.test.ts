// Chromium against real collectors, from spans to screen. Most tests share one storm.
import { createServer, request } from 'node:http';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { launchCollector } from '../support/collector.js';
import { CHROMIUM, card, clippedText, copiedMarkdown, goTo, heading, PHONE } from './browser.js';
import { eventually, useChromium } from './suite.js';
import { LARGE_FLEET, playTraffic } from './traffic.js';

const IMAGE = '<img src=x onerror=alert(1)>';
const MENTION = '<!channel>';
const STORM = {
  path: ['gateway', MENTION, '__proto__', IMAGE],
  attempts: 4,
  retryAttributes: { 'stormgauge.mode': 'observe', 'stormgauge.would_deny': 'budget-exhausted' },
};
const SHEDDING = { path: ['partner', 'search'], attempts: 2, refused: true };
const SETTINGS = { settleTime: '1s' };
const PREFIX = '/ops/stormgauge';

describe.skipIf(!CHROMIUM)("the collector's page", () => {
  const { open } = useChromium();
  const cleanups = [];
  let stormy;

  async function collectorWith(options, flows?, everyMs?) {
    const collector = await launchCollector({ settings: SETTINGS, ...options });
    cleanups.push(() => collector.stop('SIGKILL'));
    if (flows) cleanups.push(playTraffic(collector.url, flows, everyMs));
    return collector;
  }

  /** A reverse proxy that serves `target` under `PREFIX`, and nothing outside it. */
  async function behindPrefix(target) {
    const proxy = createServer((incoming, outgoing) => {
      const { url, method, headers } = incoming;
      if (!url.startsWith(`${PREFIX}/`)) return outgoing.writeHead(404).end();
      const forwarded = request(target + url.slice(PREFIX.length), { method, headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      );
      incoming.pipe(forwarded).on('error', () => outgoing.destroy());
    });
    await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
    cleanups.push(() => proxy.close());
    return `http://127.0.0.1:${proxy.address().port}${PREFIX}/`;
  }

  const rootCause = (page) => page.getByRole('link', { name: `${IMAGE}, root cause` });

  beforeAll(async () => {
    stormy = await collectorWith({}, [STORM]);
  });
  afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));

  it('leads by keyboard from the map to the incident to the trace, and keeps hostile names as text', async () => {
    await using tab = await open(stormy.url);
    const { page } = tab;
    await page.locator('.edge.storm', { hasText: /onerror.*[5-7]\d(\.\d)?×/ }).waitFor();
    expect(await page.locator('.node.storm text').allTextContents()).toEqual([
      'gateway',
      MENTION,
      '__proto__',
    ]);
    expect(await page.locator('main img').count()).toBe(0);
    await page.getByRole('link', { name: 'See what to do' }).focus();
    for (const _ of STORM.path) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');

    await card(page, 'Overview').waitFor();
    await heading(page, `Retry storm on ${IMAGE}`);
    await page.locator('.chart svg').waitFor();
    expect(await page.locator('.answer').allTextContents()).toEqual([
      IMAGE,
      `__proto__, ${MENTION}, gateway`,
      'Yes, 100%',
    ]);
    expect(await card(page, 'What to do').textContent()).toContain(`gateway → ${MENTION}`);
    expect(await card(page, 'Timeline').getByRole('listitem').count()).toBeGreaterThan(0);
    expect(
      await card(page, 'Example trace')
        .getByText(/^retry \d$/)
        .count(),
    ).toBe(9);
    expect(await page.locator('main img').count()).toBe(0);

    const markdown = await copiedMarkdown(page);
    expect(markdown).toContain('# Retry storm on &lt;img src=x');
    expect(markdown).not.toMatch(/<img|<!channel/);

    await page.getByRole('link', { name: 'Open the whole trace' }).press('Enter');
    await heading(page, 'Waterfall');
    expect(await page.getByText(/^retry \d$/).count()).toBe(3 + 12 + 48);
    expect(await page.locator('main img').count()).toBe(0);
  });

  it("fills every view from the collector's own answers, within the width of a phone", async () => {
    await using tab = await open(stormy.url, PHONE);
    const { page } = tab;
    const views = {
      Map: rootCause(page),
      Findings: page.locator('.finding', { hasText: IMAGE }),
      'Worst case': page.getByRole('heading', { name: `64× if ${IMAGE} fails` }),
      Protection: page.getByRole('article').filter({ hasText: IMAGE }),
      Orders: page.getByText('Orders are off.'),
      Fleet: card(page, '4 services with no connected agent'),
      Incidents: page.getByRole('link', { name: `Retry storm on ${IMAGE}` }),
    };
    for (const [name, content] of Object.entries(views)) {
      await goTo(page, name);
      await content.first().waitFor();
      expect(await clippedText(page), name).toEqual([]);
      expect(await page.locator('main img').count(), name).toBe(0);
    }
    await views.Incidents.click();
    await page.locator('.chart svg').waitFor();
    expect(await clippedText(page)).toEqual([]);

    // As on plain HTTP, where there is no clipboard.
    await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined }));
    await page.getByRole('button', { name: 'Copy as Markdown' }).click();
    expect(await page.getByRole('dialog').getByRole('textbox').inputValue()).toContain('## Timeline');
    await page.keyboard.press('Escape');

    await page.getByRole('combobox').fill('/stock gateway');
    await page.getByRole('option', { name: 'Route · gateway' }).waitFor();
    await page.goto(`${stormy.url}/#/incidents/${'unknown'.repeat(100)}`);
    await heading(page, 'No such incident');
  });

  it('shows the failing call after 210 good ones, from a link that outlives the spans', async () => {
    const collector = await collectorWith({ settings: { ...SETTINGS, limits: { holdTime: '2s' } } });
    const stop = playTraffic(collector.url, [{ path: ['report', 'db'], attempts: 4, goodCalls: 210 }], 200);
    cleanups.push(stop);
    await using tab = await open(`${collector.url}/#/findings`);
    const link = await tab.page.getByRole('link', { name: 'Example trace' }).first().getAttribute('href');
    stop();
    await eventually(async () => (await collector.get('/api/v1/status')).status.spansHeld).toBe(0);
    await tab.page.goto(`${collector.url}/${link}`);
    await tab.page.getByText('retry 3').waitFor();
    await tab.page.getByText(/more spans below, not kept/).waitFor();
  });

  it('goes from empty, to 200 services, to a failure among them, to disconnected, and never takes the focus', async () => {
    const collector = await collectorWith({});
    await using tab = await open(collector.url);
    const { page } = tab;
    await heading(page, 'Waiting for the first spans');

    cleanups.push(playTraffic(collector.url, LARGE_FLEET, 2000));
    await page.getByText('Watching 200 services').waitFor();
    await page.getByRole('button', { name: 'Show more (140 left)' }).click();
    await eventually(() => page.locator('.services a').count()).toBe(200);

    const link = card(page, 'Edges').getByRole('link', { name: 'store-4', exact: true });
    await link.focus();
    const top = async () => Math.round((await link.boundingBox()).y);
    cleanups.push(playTraffic(collector.url, [SHEDDING], 50));
    const failing = card(page, 'Edges').locator('tbody tr:first-child', { hasText: 'partner' });
    await failing.waitFor();
    await page.locator('.node', { hasText: 'search' }).waitFor();
    expect(await link.evaluate((element) => element === document.activeElement)).toBe(true);
    expect(await top()).toBeGreaterThan(0);
    expect(await top()).toBeLessThan(page.viewportSize().height);

    await collector.stop('SIGKILL');
    await page.getByText('The collector is not answering').waitFor();
    expect(await failing.isVisible()).toBe(true);
  });

  it('reads, acknowledges, silences and gives orders behind a path prefix, with both tokens set', async () => {
    const env = {
      STORMGAUGE_READ_TOKEN: 'a-token-to-read-with',
      STORMGAUGE_CONTROL_TOKEN: 'a-token-to-give-orders-with',
    };
    const flow = { path: ['orders', 'db'], attempts: 4 };
    const collector = await collectorWith({ env, settings: { limits: { spans: 1000 } } }, [flow], 20);
    const url = await behindPrefix(collector.url);
    await using tab = await open(url.replace('//', `//me:${env.STORMGAUGE_READ_TOKEN}@`));
    const { page } = tab;
    await page.getByText('Counts are partial').waitFor();
    await page.getByRole('link', { name: 'Retry storm on db' }).click();
    expect(await copiedMarkdown(page)).toContain(`<${url}#/incidents/`);

    await page.getByRole('button', { name: 'Acknowledge…' }).click();
    await page.getByLabel('Your name').fill('on call');
    await page.keyboard.press('Enter');
    // A wrong token must not make the browser forget the read token.
    const field = page.getByRole('textbox', { name: 'Control token' });
    await field.fill('wrong');
    await field.press('Enter');
    await page.getByText('The collector refused that token.').waitFor();
    await field.fill(env.STORMGAUGE_CONTROL_TOKEN);
    await field.press('Enter');
    await page.getByText('Acknowledged by on call at').waitFor();

    await page.getByRole('button', { name: 'Silence…' }).click();
    await page.getByLabel('Reason').fill('a planned failover');
    await page.keyboard.press('Enter');
    await card(page, 'Timeline').getByText('a planned failover').waitFor();
    await page.getByRole('button', { name: 'Stop retries to db' }).click();
    await page.getByText('No connected instance to apply it').waitFor();

    await goTo(page, 'Orders');
    await card(page, 'Orders in force').getByRole('button', { name: 'Undo' }).click();
    await card(page, 'Silences').getByRole('button', { name: 'Lift' }).click();
    await page.getByText('No dependency is silenced.').waitFor();
    await eventually(() => card(page, 'Audit').getByText('on call').count()).toBe(5);

    await page.route('**/api/v1/**', (route) => route.fulfill({ status: 401 }));
    await page.getByText('This collector needs its read token').waitFor();
    await page.unrouteAll();
  });
});
