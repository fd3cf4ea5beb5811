import { describe, expect, it } from 'vitest';
import {
  at,
  busyAnswers,
  evidence,
  fleetService,
  incident,
  LONG_NAME,
  order,
  preview,
  silence,
  status,
  withIncidents,
} from './answers.js';
import { accessibilityFaults, CHROMIUM, card, clippedText, goTo, PHONE } from './browser.js';
import { eventually, useChromium } from './suite.js';

const TOKEN = 'a+control/token=';

/** A storm on a collector that takes orders with `TOKEN`. */
function takingOrders() {
  const orders = [];
  const guarded = (change) => (request) => {
    if (request.authorization !== `Bearer ${TOKEN}`) return 403;
    change(request);
    return order();
  };
  return {
    ...withIncidents(incident()),
    orders: { enabled: true, orders },
    'orders/preview': ({ query }) => ({
      preview: { ...preview, warnings: query.service ? [`${query.service} has an old agent.`] : [] },
    }),
    'POST orders': guarded(({ body }) => orders.push(order(body))),
    'DELETE orders/order-1': guarded(() => orders.pop()),
  };
}

const changes = ({ requests }) => requests.filter(({ method }) => method !== 'GET');

async function giveName(page) {
  await page.getByLabel('Your name').fill('on call');
  await page.keyboard.press('Enter');
}

describe.skipIf(!CHROMIUM)('acting from the page', () => {
  const { openScripted } = useChromium();

  it('shows the effect, stops retries with one click, counts the instances, and undoes with one more', async () => {
    await using tab = await openScripted(
      `incidents/on-db?control-token=${encodeURIComponent(TOKEN)}`,
      takingOrders(),
    );
    const { page, collector } = tab;
    await page
      .getByText('6 instances, on gateway → orders and orders → db. It lapses after 30 min.')
      .waitFor();
    expect(await card(page, 'Act').textContent()).toContain(
      `${preview.effects.load}Users${preview.effects.users}`,
    );
    expect(page.url()).toBe(`${collector.url}/#/incidents/on-db`);

    await page.getByRole('button', { name: 'Stop retries to db' }).dblclick();
    await giveName(page);
    await page.getByText('Applied by 4 of 6 instances').waitFor();
    await page.getByRole('button', { name: /^Undo/ }).press('Enter');
    await page.getByText('Applied by').waitFor({ state: 'detached' });
    expect(await page.evaluate(() => document.activeElement.ariaLabel)).toBe('Act');
    expect(changes(collector).map(({ method, body }) => [method, body])).toEqual([
      ['POST', { action: 'stop-retries', dependency: 'db', by: 'on call' }],
      ['DELETE', { by: 'on call' }],
    ]);
    const reads = collector.requests.filter(({ method }) => method === 'GET');
    expect(reads.filter(({ authorization }) => authorization)).toEqual([]);
  });

  it('previews any other order, and asks for the token until it is right', async () => {
    await using tab = await openScripted('incidents/on-db', takingOrders(), PHONE);
    const { page, collector } = tab;
    await page.getByRole('button', { name: 'Another order' }).click();
    await page.getByRole('combobox', { name: 'Order', exact: true }).selectOption('observe');
    await page.getByRole('combobox', { name: 'To', exact: true }).selectOption('orders');
    await page.getByRole('combobox', { name: 'For', exact: true }).selectOption('2 h');
    await page.getByLabel('Your name').fill('on call');
    await page.getByLabel('Reason').fill('a drill');
    await page.getByText('orders has an old agent.').waitFor();
    await page.setViewportSize({ width: 375, height: 640 });
    const choice = page.getByRole('combobox', { name: 'Order', exact: true });
    expect((await choice.boundingBox()).width).toBeGreaterThan(200);
    await page.setViewportSize(PHONE.viewport);
    expect([...(await accessibilityFaults(page)), ...(await clippedText(page))]).toEqual([]);
    await page.getByRole('button', { name: 'Give the order' }).click();

    const field = page.getByRole('textbox', { name: 'Control token' });
    await field.fill('wrong');
    await field.press('Enter');
    await page.getByText('The collector refused that token.').waitFor();
    await field.fill(` ${TOKEN} `);
    await field.press('Enter');
    await page.getByText('Applied by 4 of 6 instances').waitFor();
    await eventually(() => page.getByRole('dialog').count()).toBe(0);
    expect(changes(collector).map(({ authorization }) => authorization)).toEqual([
      undefined,
      'Bearer wrong',
      `Bearer ${TOKEN}`,
    ]);
    expect(changes(collector).at(-1).body).toEqual({
      action: 'observe',
      dependency: 'db',
      service: 'orders',
      forMs: 7_200_000,
      by: 'on call',
      reason: 'a drill',
    });
  });

  it('tells an order that was refused from one whose answer was lost', async () => {
    await using tab = await openScripted('incidents/on-db', { ...takingOrders(), 'POST orders': 400 });
    const { page, collector } = tab;
    const stop = page.getByRole('button', { name: 'Stop retries to db' });
    await stop.click();
    await giveName(page);
    await page.getByText('Nothing was changed. The collector said: Error 400.').waitFor();
    collector.answers['POST orders'] = 504;
    await stop.click();
    await page.getByText('Check whether this took effect').waitFor();
    await page.getByText('Check whether this took effect').waitFor({ state: 'detached' });
  });

  it('keeps an open dialog, and shows what is still in force, when the incident resolves', async () => {
    await using tab = await openScripted('incidents/on-db', takingOrders());
    const { page, collector } = tab;
    await page.getByRole('button', { name: 'Another order' }).click();
    await page.getByLabel('Reason').fill('half a sent');
    const over = { status: 'resolved', resolvedAtMs: at(100), silenced: silence('db') };
    Object.assign(collector.answers, withIncidents(incident('db', over)));
    await page.getByText('The incident has resolved since you opened this.').waitFor();
    expect(await page.getByLabel('Reason').inputValue()).toBe('half a sent');
    await page.keyboard.press('Escape');
    await card(page, 'Still in force').getByRole('button', { name: 'Lift' }).waitFor();
  });

  it('offers no button that the collector would refuse, and calls no order in force while control is off', async () => {
    const effect = { tone: 'neutral', headline: 'Not in force: control is off', load: null };
    await using tab = await openScripted('incidents/on-db', {
      ...withIncidents(incident()),
      status: status({ refusals: { orders: 'Control is off.', changes: 'Control is off.' } }),
      orders: { enabled: false, orders: [order({ status: 'suspended', effect })] },
    });
    const act = card(tab.page, 'Act');
    await act.getByText(effect.headline).waitFor();
    await act.getByText('and so are acknowledging and silencing').waitFor();
    expect(await act.getByRole('button').count()).toBe(0);
  });

  it('says so when a change is in force but not on disk', async () => {
    const unsaved = 'The disk is full, so this is lost at a restart.';
    const answers = { ...takingOrders(), 'POST orders': { ...order(), unsaved } };
    await using tab = await openScripted('incidents/on-db', answers);
    await tab.page.getByRole('button', { name: 'Stop retries to db' }).click();
    await giveName(tab.page);
    await tab.page.getByRole('alert').getByText(unsaved).waitFor();
  });

  it('tells a service that has lost its link from one that is dead', async () => {
    const gone = { connected: 0, silent: 2, versions: [], modes: [] };
    const services = [
      fleetService('alive', { ...gone, state: 'link-lost' }),
      fleetService('dead', { ...gone, state: 'silent' }),
    ];
    await using tab = await openScripted('fleet', { fleet: { ...busyAnswers().fleet, services } });
    await eventually(() => card(tab.page, 'Connected').locator('.badge').allTextContents()).toEqual([
      'link lost',
      '2 silent',
    ]);
  });

  it('shows the fleet down to an instance, and the audit', async () => {
    await using tab = await openScripted('fleet', busyAnswers());
    const { page } = tab;
    const firstRow = (name) => card(page, name).locator('tbody tr').first().textContent();
    expect(await firstRow('Connected')).toMatch(
      /^orders4 1 silent0.2.0observe.*protect, retries stopped \(3 of 4\).*budjet/,
    );
    expect(await firstRow('Clients that the agent cannot read')).toBe(
      `orders → ${LONG_NAME}dist/server.jsBuild with the bundler plugin.`,
    );
    await card(page, '1 service with no connected agent').getByRole('link', { name: 'mailer' }).waitFor();
    await card(page, 'Connected').getByRole('link', { name: 'orders' }).click();
    expect(await firstRow('Instances')).toMatch(/^pod-b:1silent since 03:05:00/);
    await page.getByRole('row', { name: /pod-a:1.*switch every service to protect/ }).waitFor();
    await goTo(page, 'Orders');
    expect(await card(page, 'Audit').textContent()).toContain('2 Jan 03:05:40on call switched');
  });

  it('sets both modes side by side, finds a named dependency by its name on the map, and has one block to paste', async () => {
    await using tab = await openScripted('protection', busyAnswers());
    const gateway = card(tab.page, 'gateway');
    await gateway.getByText('Not yet tested').waitFor();
    expect(await gateway.locator('pre').count()).toBe(1);
    await tab.page.getByRole('combobox', { name: /^Search/ }).fill('stock');
    await tab.page.getByRole('option', { name: 'stock Dependency · inventory' }).click();
    await eventually(() => tab.page.getByRole('article').count()).toBe(1);
    await tab.page.getByLabel('Service or dependency').fill('inventory');
    await eventually(() => tab.page.getByRole('article').count()).toBe(1);
    expect(await gateway.getByRole('link', { name: 'inventory' }).getAttribute('href')).toBe(
      '#/services/inventory',
    );
    expect(await gateway.textContent()).toContain('What protect didSent550 (20 after a wait)Denied450 (45%)');
    expect(await gateway.locator('tbody tr').allTextContents()).toEqual([
      'observe1,000200 (20%)3×',
      'protect500105 (21%)1.1×',
    ]);
  });

  it('answers "is it safe?" for each period, for servers and safe dependencies too', async () => {
    const day = busyAnswers().protection;
    const protection = ({ query }) =>
      query.period === 'day' ? day : { ...day, rows: [evidence(query.period, 'db')] };
    await using tab = await openScripted('protection', { protection });
    const { page } = tab;
    expect(await page.getByRole('article').first().textContent()).toMatch(
      /^Inbound requestsWould cost users.*Requests1,000Would serve460Would refuse540 \(54%\).*overloaded: 540 .* 540 in fact succeeded/,
    );
    await page.getByLabel('Verdict').selectOption('Safe to protect (1)');
    await eventually(() =>
      page.getByRole('article').getByRole('heading', { level: 3 }).allTextContents(),
    ).toEqual([`Calls to ${LONG_NAME}`]);
    await page.getByRole('button', { name: 'Copy configuration' }).click();
    await eventually(() => page.evaluate(() => navigator.clipboard.readText())).toBe(day.rows[1].config);
    await page.getByLabel('Period').selectOption('Last week');
    await card(page, 'week').getByRole('heading', { name: 'Calls to db' }).waitFor();
  });
});
