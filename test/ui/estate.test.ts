import { describe, expect, it } from 'vitest';
import {
  at,
  BUSY_VIEWS,
  busyAnswers,
  chain,
  edge,
  finding,
  hop,
  incident,
  LONG_NAME,
  many,
  STORMING,
  status,
  withIncidents,
} from './answers.js';
import {
  accessibilityFaults,
  CHROMIUM,
  card,
  clippedText,
  focusedText,
  goTo,
  heading,
  PHONE,
} from './browser.js';
import { eventually, useChromium } from './suite.js';

const HUB = { edges: { edges: many(40, (index) => edge(`api-${index}`, 'hub')) } };
const nodes = (page) => page.locator('.node > title').allTextContents();

describe.skipIf(!CHROMIUM)('the views of an estate', () => {
  const { openScripted } = useChromium();

  it('finds services, dependencies, routes and incidents from any view, by keyboard alone', async () => {
    await using tab = await openScripted('services/gateway', busyAnswers());
    const { page } = tab;
    await heading(page, 'gateway');
    async function find(query, first, ...keys) {
      await page.keyboard.press('/');
      await page.keyboard.insertText(query);
      await page.getByRole('option', { name: first, selected: true }).waitFor();
      for (const key of [...keys, 'Enter']) await page.keyboard.press(key);
    }
    await find('MAILER', 'mailer Service');
    await heading(page, /^mailer$/);
    await find('post cart', 'POST /checkout/:cart Route · orders');
    await heading(page, /^orders$/);
    await find('cache', 'Retry storm on cache Past incident');
    await heading(page, 'Retry storm on cache');
    await find('search', 'search Dependency');
    await heading(page, /^search$/);
    await find('ledger', 'Dependency', 'ArrowDown');
    await heading(page, /^Retry storm on payments-ledger/);
    await find('checkout', 'checkout-api-0', 'ArrowUp');
    await heading(page, '41 results for “checkout”');

    await page.getByRole('combobox').fill('api');
    await page.getByRole('option', { name: 'See all' }).waitFor();
    expect(await accessibilityFaults(page)).toEqual([]);
    await page.getByRole('option', { name: 'checkout-api-3' }).click();
    await heading(page, 'checkout-api-3');
  });

  it('answers the search key at once in a view that has just opened', async () => {
    await using tab = await openScripted('services/gateway', busyAnswers());
    await heading(tab.page, 'gateway');
    const focusedRole = await tab.page.evaluate(async () => {
      await new Promise((drawn) => {
        new MutationObserver(drawn).observe(document.querySelector('header'), { childList: true });
        location.hash = '#/findings';
      });
      document.body.dispatchEvent(new KeyboardEvent('keydown', { key: '/', bubbles: true }));
      return document.activeElement.role;
    });
    expect(focusedRole).toBe('combobox');
  });

  it('lists findings in one order across rules, with their size, and keeps its filters on reload', async () => {
    const findings = [
      finding('a', 'db', { severity: 'critical' }),
      finding('b', 'db', { severity: 'critical', rule: 'no-jitter', title: 'Retries are not spread out' }),
      finding('c', 'cache', { lastSeenAtMs: at(0), fix: 'Set `delay`.' }),
    ];
    await using tab = await openScripted('findings', { findings: { findings } });
    const { page } = tab;
    const listed = () => page.locator('.finding .edge-name').allTextContents();
    await eventually(listed).toEqual(['a → db', 'b → db', 'c → cache']);
    await page.getByLabel('Rule').selectOption('no-backoff');
    await eventually(listed).toEqual(['a → db', 'c → cache']);
    await page.getByLabel('Severity').selectOption('warning');
    await eventually(listed).toEqual(['c → cache']);
    await page.reload();
    await eventually(listed).toEqual(['c → cache']);
    await page.getByText('Concerns 10 attempts').waitFor();
    expect(await page.locator('.finding code').allTextContents()).toEqual(['no-backoff', 'delay']);
    await page.getByText('Last seen 2 Jan, 03:04:00 UTC').waitFor();
    await page.getByLabel('Service', { exact: true }).fill('DB');
    await page.getByText('0 of 3 findings').waitFor();
  });

  it('draws each of 40 neighbours once, a page at a time, and stops at the last', async () => {
    await using tab = await openScripted('services/hub', HUB);
    const { page } = tab;
    const seen = [];
    for (const range of ['1–12', '13–24', '25–36', '37–40']) {
      await page.getByText(`Edges ${range} of 40`).waitFor();
      seen.push(...(await nodes(page)).filter((name) => name !== 'hub'));
      await page.getByRole('button', { name: 'Next' }).press('Enter');
    }
    expect(seen.sort()).toEqual(many(40, (index) => `api-${index}`).sort());
    expect(await page.getByText('Edges 37–40 of 40').isVisible()).toBe(true);
    expect(await focusedText(page)).toBe('Next');
  });

  it('says in every view that no spans arrive', async () => {
    await using tab = await openScripted('', { status: status({ lastSpanAtMs: at(10) }) });
    for (const view of ['Findings', 'Incidents', 'Worst case', 'Protection', 'Map']) {
      await goTo(tab.page, view);
      await tab.page.getByText('No spans since 2 Jan, 03:04:10 UTC').waitFor();
    }
    expect(await tab.page.locator('.connection').textContent()).toBe('No spans');
  });

  it('leads from any edge in a storm to its incident, also one off the main path', async () => {
    const storm = incident('db', { edges: [hop('reports', 'orders')] });
    const edges = { edges: [edge('reports', 'orders', STORMING)] };
    await using tab = await openScripted('services/reports', { ...withIncidents(storm), edges });
    const { page } = tab;
    await page.getByRole('link', { name: 'Retry storm on db' }).waitFor();
    expect(await card(page, 'Edges').getByRole('link', { name: 'incident' }).getAttribute('href')).toBe(
      '#/incidents/on-db',
    );
    await page.locator('.edge.storm text').click();
    await card(page, 'Overview').waitFor();
  });

  it('marks protected hops and queues in a chain, and says "cut first" only where there is a choice', async () => {
    const [single, upper] = [hop('cron', 'db'), hop('gateway', 'orders')];
    const chains = [
      chain([single], { ...single, worstCase: 1 }),
      chain([upper, hop('orders', 'db', { protected: true })], { ...upper, worstCase: 3 }),
      busyAnswers().chains.chains[0],
    ];
    await using tab = await openScripted('chains', { ...busyAnswers(), chains: { chains } });
    const { page } = tab;
    await eventually(() => page.locator('.chain').allTextContents()).toEqual([
      'cron3 attemptsdb',
      'gateway3 attemptscut firstorders3 attemptsprotecteddb',
      `ordersno retry seenmails (queue)5 deliveriesmailer3 attemptsprotected${LONG_NAME}`,
    ]);
    await page.locator('.stop.queue a').click();
    expect(await page.locator('.node.queue > title').textContent()).toBe('mails (queue)');
  });

  it('puts the one critical incident above 199 newer warnings, and keeps the map within reach', async () => {
    const warnings = many(199, (index) =>
      incident(`cache-${index}`, { severity: 'warning', startedAtMs: at(60) }),
    );
    await using tab = await openScripted('', { incidents: { incidents: [...warnings, incident('db')] } });
    await card(tab.page, 'Service map').waitFor();
    const titles = await tab.page.locator('.incident h2').allTextContents();
    expect(titles).toHaveLength(3);
    expect(titles[0]).toBe('Retry storm on db');
  });

  it('moves the focus to what "Show more" showed, and comes Back to a view as it was left', async () => {
    await using tab = await openScripted('services/hub', HUB);
    const { page } = tab;
    await page.getByRole('combobox').fill('api-3');
    await page.getByRole('button', { name: 'Next' }).press('Enter');
    await page.getByRole('button', { name: 'Show more (25 left)' }).press('Enter');
    await eventually(() => focusedText(page)).toMatch(/^api-15 → hub/);

    const link = card(page, 'Edges').getByRole('link', { name: 'api-30' });
    await link.scrollIntoViewIfNeeded();
    const scrolled = () => page.evaluate(() => scrollY);
    const left = await scrolled();
    expect(left).toBeGreaterThan(500);
    await link.click();
    await heading(page, 'api-30');
    await eventually(scrolled).toBe(0);

    await page.goBack();
    await eventually(scrolled).toBe(left);
    expect(await card(page, 'Edges').locator('tbody tr').count()).toBe(40);
    expect(await page.getByText('Edges 13–24 of 40').count()).toBe(1);
    expect(await page.getByRole('combobox').inputValue()).toBe('api-3');
  });

  it('opens the map of a phone on the root cause, with its whole name', async () => {
    const storm = incident(LONG_NAME, { edges: many(12, (index) => hop(`api-${index}`, 'orders')) });
    const edges = [...storm.hops, ...storm.edges].map(({ caller, callee }) => edge(caller, callee, STORMING));
    // The newest incident's root cause is not on the map at all.
    const newer = incident('cache', { hops: [], edges: [], startedAtMs: at(60) });
    await using tab = await openScripted('', { ...withIncidents(newer, storm), edges: { edges } }, PHONE);
    const root = tab.page.locator('.node.root');
    await root.waitFor();
    expect((await root.locator('tspan').allTextContents()).join('')).toBe(LONG_NAME);
    const [node, frame] = [await root.boundingBox(), await tab.page.locator('.map').boundingBox()];
    expect(node.x).toBeGreaterThanOrEqual(frame.x);
    expect(node.x + node.width).toBeLessThanOrEqual(frame.x + frame.width);
    expect(node.y + node.height).toBeLessThanOrEqual(frame.y + frame.height);
  });

  it.each([
    ['a desktop, light', undefined],
    ['320 px, dark', PHONE],
  ])('cuts no text and passes the accessibility check in every view, on %s', async (_, options) => {
    await using tab = await openScripted('', busyAnswers(), options);
    for (const [address, content] of Object.entries(BUSY_VIEWS)) {
      await tab.page.goto(`${tab.collector.url}/#/${address}`);
      await tab.page.getByText(content).first().waitFor();
      expect(await clippedText(tab.page), address).toEqual([]);
      expect(await accessibilityFaults(tab.page), address).toEqual([]);
    }
  });
});
