// What someone on call does in a storm, in Chromium, against a real collector and real agents.
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { operatorOf } from '../support/control.js';
import { CHROMIUM, card, goTo } from './browser.js';
import { startLiveStorm, TOKEN } from './live-storm.js';
import { eventually, useChromium } from './suite.js';

describe.skipIf(!CHROMIUM)('on call in a real storm', () => {
  const { open } = useChromium();
  let storm;
  let operator;
  let link;

  beforeAll(async () => {
    storm = await startLiveStorm({ unlinked: ['orders'] });
    operator = operatorOf(storm.collector, TOKEN);
    await storm.fail();
    const incidents = async () => (await operator.get('incidents')).incidents;
    await vi.waitUntil(async () => (await incidents())[0]?.hops.length === 3, {
      timeout: 60_000,
      interval: 500,
    });
    link = `${storm.collector.url}/#/incidents/${(await incidents())[0].id}?control-token=${TOKEN}`;
  });
  afterAll(() => storm?.[Symbol.asyncDispose]());

  const standing = async () => (await operator.get('orders')).orders.filter(({ undone }) => !undone);
  async function openAs(name) {
    const tab = await open(link);
    await tab.page.evaluate((name) => localStorage.setItem('operator /', name), name);
    await tab.page.reload();
    return tab;
  }

  it('names the line of code and the setting that retry', async () => {
    await using tab = await open(link);
    await eventually(() =>
      card(tab.page, 'Callers that retry').locator('tbody tr').first().textContent(),
    ).toMatch(/axios-retry at \S*stock-client.mjs:9retries4 attempts/);
  });

  it('asks the name of someone who came by a link, and shows the load and the caller that is not reached', async () => {
    await using tab = await open(link);
    const { page } = tab;
    const stop = page.getByRole('button', { name: 'Stop retries to db' });
    await stop.click();
    expect(await page.getByRole('dialog').getByRole('textbox').count()).toBe(1);
    await page.getByLabel('Your name').fill('first on call');
    await page.keyboard.press('Enter');

    const act = card(page, 'Act');
    await act
      .locator('.effect.warning', { hasText: 'Applied by 2 of 2 instances; 1 caller not reached' })
      .waitFor();
    await act.getByText('orders → inventory is not reached: no agent').waitFor();
    await act.getByText('Given by first on call').waitFor();
    await eventually(async () => {
      const [, before, now] =
        /([\d.]+) attempts a second before the order, ([\d.]+) now/.exec(await act.textContent()) ?? [];
      return now / before;
    }).toBeLessThan(0.5);

    // An order to observe lifts the first, so the button must work again.
    const observe = await operator.give({ action: 'observe', dependency: 'db' });
    await act.getByText(/^Resting while/).waitFor();
    expect(await act.getByText(/Applied by 0/).count()).toBe(0);
    await stop.click();
    await eventually(async () =>
      (await standing()).map(({ action, status }) => `${action} ${status}`),
    ).toContain('stop-retries active');
    expect(await standing()).toHaveLength(2);
    for (const { id } of [observe, ...(await standing()).filter(({ id }) => id !== observe.id)])
      await operator.undo(id);
  });

  it('undoes one order for two clicks in one place, however far apart', async () => {
    for (const service of ['gateway', 'inventory'])
      await operator.give({
        action: 'protect',
        dependency: service === 'gateway' ? 'orders' : 'db',
        service,
      });
    await using tab = await openAs('first on call');
    const { page } = tab;
    await goTo(page, 'Orders');
    const undo = card(page, 'Orders in force').getByRole('button', { name: /^Undo/ });
    await eventually(() => undo.count()).toBe(2);
    const { x, y } = await undo.first().boundingBox();
    await page.mouse.click(x + 10, y + 10);
    await eventually(() => undo.count()).toBe(1);
    await page.mouse.click(x + 10, y + 10);
    expect(await page.locator('[aria-busy=true]').count()).toBe(0);
    expect(await standing()).toHaveLength(1);
    await undo.click();
    await eventually(standing).toEqual([]);
  });

  it('shows work while the collector stalls, and leaves no silence behind that was cancelled', async () => {
    await using tab = await openAs('first on call');
    const { page } = tab;
    await page.getByRole('button', { name: 'Silence…' }).click();
    storm.collector.process.kill('SIGSTOP');
    try {
      await page.getByRole('button', { name: 'Silence', exact: true }).click();
      await page.getByRole('dialog').locator('[aria-busy=true]').waitFor();
      await page.getByRole('dialog').getByText('Waiting for the collector').waitFor();
      await page.getByRole('button', { name: 'Cancel' }).click();
      await page.getByText('Cancelling.').waitFor();
    } finally {
      storm.collector.process.kill('SIGCONT');
    }
    await page.getByText('Cancelled. It had reached the collector, and was undone.').waitFor();
    expect((await operator.get('silences')).silences).toEqual([]);
  });

  it("keeps a second person's acknowledgement, says whom Lift pages, and audits both", async () => {
    for (const name of ['first on call', 'second on call']) {
      await using tab = await openAs(name);
      await tab.page.getByRole('button', { name: 'Acknowledge…' }).click();
      await tab.page.keyboard.press('Enter');
      await tab.page.getByText(new RegExp(`^Acknowledged .*by ${name} at`)).waitFor();
    }
    await using tab = await openAs('second on call');
    const { page } = tab;
    await page.getByRole('button', { name: 'Silence…' }).click();
    await page.getByRole('button', { name: 'Silence', exact: true }).dblclick();
    await eventually(async () => (await operator.get('silences')).silences).toHaveLength(1);
    await page.getByText((await operator.get('silences')).silences[0].liftEffect).waitFor();
    await goTo(page, 'Orders');
    await eventually(() => card(page, 'Audit').textContent()).toMatch(
      /silenced.*second on call.*acknowledged.*first on call|second on call silenced.*first on call acknowledged/i,
    );
  });
});
