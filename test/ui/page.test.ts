// Chromium against real collectors. The tests share one browser, and most share one storm.
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { launchCollector } from '../support/collector.js';
import { findProgram } from '../support/programs.js';
import { LARGE_FLEET, playTraffic } from './traffic.js';

const executablePath = findProgram('chromium', 'chromium-browser', 'google-chrome');
const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

const IMAGE = '<img src=x onerror=alert(1)>';
const MENTION = '<!channel>';
const STORM = {
  path: ['gateway', MENTION, '__proto__', IMAGE],
  attempts: 4,
  retryAttributes: { 'stormgauge.would_deny': 'budget-exhausted' },
};
const SHEDDING = { path: ['partner', 'search'], attempts: 2, refused: true };
const SETTINGS = { settleTime: '1s' };

describe.skipIf(!executablePath)("the collector's page", () => {
  const cleanups = [];
  let browser;
  let stormy;

  async function collectorWith(options, flows?, everyMs?) {
    const collector = await launchCollector({ settings: SETTINGS, ...options });
    cleanups.push(() => collector.stop('SIGKILL'));
    if (flows) cleanups.push(playTraffic(collector.url, flows, everyMs));
    return collector;
  }

  /** `faults` gathers script errors, dialogs, blocked content and requests to anywhere else. */
  async function open(url, options = {}) {
    const page = await browser.newPage(options);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.on('console', (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
    page.on(
      'request',
      (sent) => new URL(sent.url()).origin === new URL(url).origin || faults.push(sent.url()),
    );
    await page.goto(url);
    return { page, faults, [Symbol.asyncDispose]: () => page.close() };
  }

  const heading = (page, name) => page.getByRole('heading', { name }).first().waitFor();
  const card = (page, name) => page.getByRole('region', { name });
  const rootCause = (page) => page.getByRole('link', { name: `${IMAGE}, root cause` });

  beforeAll(async () => {
    [browser, stormy] = await Promise.all([
      chromium.launch({ executablePath, args: FLAGS }),
      collectorWith({}, [STORM]),
    ]);
  });
  afterAll(() => Promise.all([browser?.close(), ...cleanups.map((cleanup) => cleanup())]));

  it('leads by keyboard from the map to the incident to the trace, and keeps hostile names as text', async () => {
    await using tab = await open(stormy.url, { permissions: ['clipboard-read', 'clipboard-write'] });
    const { page } = tab;
    await page.locator('.edge.storm', { hasText: /onerror.*[5-7]\d×/ }).waitFor();
    expect(await page.locator('.node.storm text').allTextContents()).toEqual([
      'gateway',
      MENTION,
      '__proto__',
    ]);
    expect(await page.locator('main img').count()).toBe(0);
    await page.getByRole('searchbox').focus();
    for (const _ of STORM.path) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');

    await heading(page, `Retry storm on ${IMAGE}`);
    await page.locator('.chart canvas').waitFor();
    expect(await page.locator('.answer').allTextContents()).toEqual([
      IMAGE,
      `gateway, ${MENTION}, __proto__`,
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

    await page.getByRole('button', { name: 'Copy as Markdown' }).press('Enter');
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    const markdown = await page.evaluate(() => navigator.clipboard.readText());
    expect(markdown).toContain('# Retry storm on &lt;img src=x');
    expect(markdown).not.toMatch(/<img|<!channel/);

    await page.getByRole('link', { name: 'Open the whole trace' }).press('Enter');
    await heading(page, 'Waterfall');
    expect(await page.getByText(/^retry \d$/).count()).toBe(3 + 12 + 48);
    expect(await page.locator('main img').count()).toBe(0);
    expect(tab.faults).toEqual([]);
  });

  it('shows findings, the worst case and what protect would deny, within the width of a phone', async () => {
    await using tab = await open(stormy.url, { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
    const { page } = tab;
    const views = {
      Map: rootCause(page),
      Findings: page.locator('.finding', { hasText: IMAGE }),
      'Worst case': page.getByRole('heading', { name: `64× if ${IMAGE} fails` }),
      Protection: card(page, 'What protect would have denied').getByRole('row', { name: IMAGE }),
      Incidents: page.getByRole('link', { name: `Retry storm on ${IMAGE}` }),
    };
    const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    for (const [name, content] of Object.entries(views)) {
      await page.getByRole('navigation').getByRole('link', { name }).click();
      await content.first().waitFor();
      expect(await overflow(), name).toBe(0);
      expect(await page.locator('main img').count(), name).toBe(0);
    }
    await views.Incidents.click();
    await page.locator('.chart canvas').waitFor();
    expect(await overflow()).toBe(0);

    // As on plain HTTP, where there is no clipboard.
    await page.evaluate(() => Object.defineProperty(navigator, 'clipboard', { value: undefined }));
    await page.getByRole('button', { name: 'Copy as Markdown' }).click();
    expect(await page.getByRole('dialog').getByRole('textbox').inputValue()).toContain('## Timeline');

    await page.goto(`${stormy.url}/#/incidents/unknown`);
    await heading(page, 'No such incident');
    expect(tab.faults).toEqual([]);
  });

  it('goes from empty, to 200 services, to a failure among them, to disconnected, and never takes the focus', async () => {
    const collector = await collectorWith({});
    await using tab = await open(collector.url);
    const { page } = tab;
    await heading(page, 'Waiting for the first spans');
    expect(await page.locator('pre').textContent()).toContain(`ENDPOINT=${collector.url}\n`);

    cleanups.push(playTraffic(collector.url, LARGE_FLEET, 2000));
    await page.getByText('Watching 200 services').waitFor();
    expect(await page.locator('.services a').count()).toBe(200);
    await page.getByRole('searchbox').fill('STORE-143');
    await expect
      .poll(() => page.locator('.node text').allTextContents(), { timeout: 20_000 })
      .toEqual(['api-47', 'store-143']);
    await page.getByRole('searchbox').clear();

    const link = card(page, 'Edges').getByRole('link', { name: 'store-4', exact: true });
    await link.focus();
    const top = async () => Math.round((await link.boundingBox()).y);
    cleanups.push(playTraffic(collector.url, [SHEDDING], 50));
    await card(page, 'Edges').locator('tbody tr:first-child', { hasText: 'partner' }).waitFor();
    await page.locator('.node', { hasText: 'search' }).waitFor();
    expect(await link.evaluate((element) => element === document.activeElement)).toBe(true);
    expect(await top()).toBeGreaterThan(0);
    expect(await top()).toBeLessThan(page.viewportSize().height);

    await page.getByRole('link', { name: 'Protection' }).click();
    const refusals = card(page, 'Servers defending themselves').getByRole('row', {
      name: 'partner → search',
    });
    await refusals.waitFor();
    await collector.stop('SIGKILL');
    await page.getByText('The collector is not answering').waitFor();
    expect(await refusals.isVisible()).toBe(true);
    expect(tab.faults).toEqual([]);
  });

  it('works with the read token, asks again when that is refused, and says when counts are partial', async () => {
    const options = {
      env: { STORMGAUGE_READ_TOKEN: 'a-token-for-this-test' },
      settings: { limits: { spans: 1000 } },
    };
    const collector = await collectorWith(options, [STORM], 100);
    await using tab = await open(collector.url, {
      httpCredentials: { username: 'me', password: 'a-token-for-this-test' },
    });
    await tab.page.getByText('Counts are partial').waitFor();
    await tab.page.route('**/api/v1/**', (route) => route.fulfill({ status: 401 }));
    await tab.page.getByText('This collector needs its read token').waitFor();
    expect(tab.faults).toEqual([]);
  });
});
