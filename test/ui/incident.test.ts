import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it, onTestFinished } from 'vitest';
import { at, hop, incident, many, point, span, status, trace, withIncidents } from './answers.js';
import { accessibilityFaults, CHROMIUM, card, copiedMarkdown, goTo, heading } from './browser.js';
import { eventually, useChromium } from './suite.js';

const connection = (page) => page.locator('.connection').textContent();
const spans = (page) => page.locator('.waterfall li').allTextContents();

describe.skipIf(!CHROMIUM)("an incident's page", () => {
  const { open, openScripted } = useChromium();
  const openIncident = (changes) => openScripted('incidents/on-db', withIncidents(incident('db', changes)));

  it('leaves time with no data blank, and marks what happened', async () => {
    const series = many(120, point).filter(
      (_, second) => second < 20 || (second >= 40 && second < 60) || second >= 80,
    );
    await using tab = await openIncident({
      series,
      gaps: [{ fromMs: at(20), toMs: at(40), reason: 'collector-down' }],
      timeline: [
        { atMs: at(45), kind: 'protect', text: 'Agents begin to hold.' },
        { atMs: at(52), kind: 'order', text: 'An order is given.' },
        { atMs: at(53), kind: 'protect', text: 'More agents begin to hold.' },
        { atMs: at(1852), kind: 'undo', text: 'The order lapses.' },
      ],
      status: 'resolved',
      stoppedAtMs: at(100),
      resolvedAtMs: at(120),
    });
    const { page } = tab;
    await page.locator('.chart svg').waitFor();
    const drawnAt = await page.locator('.chart .critical .area').evaluate((area: SVGPathElement) => {
      const { x, y, width, height } = area.getBBox();
      return [10, 30, 50, 70, 90].map((second) =>
        area.isPointInFill(new DOMPoint(x + (width * second) / 120, y + height / 2)),
      );
    });
    expect(drawnAt).toEqual([true, false, true, false, true]);
    expect(await page.locator('.gap text').allTextContents()).toEqual(['collector down', 'no data']);
    expect(await page.locator('.mark text').allTextContents()).toEqual([
      'began',
      'protect',
      'order',
      'stopped',
    ]);
    expect(await page.locator('.state').textContent()).toContain('Lasted 1 min 40 s');
  });

  it('gives every caller its own figure, says "at least" of a floor, and does not call jobs users', async () => {
    const callers = [
      hop('billing', 'db', { maxAttempts: 5, amplification: 5 }),
      hop('mails (queue)', 'mailer', { kind: 'delivery', maxAttempts: 4, amplification: 3.5 }),
    ];
    await using tab = await openIncident({
      callers,
      amplificationIsFloor: true,
      affected: 'jobs',
      userFailureShareIsFloor: true,
    });
    expect(await card(tab.page, 'Overview').textContent()).toMatch(
      /at least 9× its load.*billing, mails \(queue\).*Are jobs hurtYes, at least 50%of background jobs/,
    );
    expect(await card(tab.page, 'Callers that retry').locator('tbody tr').allTextContents()).toEqual([
      'billing → db5 attempts5×',
      'mails (queue) → mailer4 deliveries3.5×',
    ]);
    expect(await copiedMarkdown(tab.page)).toMatch(
      /at least 9×.*background jobs.*at least 50%.*billing → db \| 5 attempts/s,
    );
  });

  it('names the line and the library that retry, and blames a proxy and outside clients for their own', async () => {
    const none = { location: '', library: '', setting: '' };
    const got = { by: 'application', location: 'src/stock.ts:12', library: 'got', setting: 'retry.limit' };
    const callers = [
      hop('orders', 'db', { retrier: got }),
      hop('gateway', 'orders', { retrier: { ...none, by: 'proxy' } }),
      hop('(untraced)', 'gateway', { retrier: { ...none, by: 'outside' } }),
    ];
    await using tab = await openIncident({
      callers,
      hops: callers.toReversed(),
      failure: 'PostgreSQL at 10.0.0.5:5432 refuses connections',
    });
    expect(await card(tab.page, 'Overview').textContent()).toMatch(
      /5432 refuses connections\..*orders, a proxy before orders, outside clients.*by got at src\/stock.ts:12\./,
    );
    expect(await card(tab.page, 'Callers that retry').locator('tbody tr').allTextContents()).toEqual([
      'orders → dbgot at src/stock.ts:12retry.limit3 attempts3×',
      'gateway → ordersa proxy or mesh–3 attempts3×',
      '(untraced) → gatewayclients outside the traces–3 attempts3×',
    ]);
    expect(await copiedMarkdown(tab.page)).toContain('| 3× | got at src/stock.ts:12 (retry.limit) |');
  });

  it('says in words who was called, what timed out, what was held and what is extra', async () => {
    const exampleTrace = trace([
      span('first', 'root', { failed: true, timedOut: true }),
      span('second', 'root', {
        startMs: 200,
        durationMs: 1000,
        heldMs: 750,
        attempt: 2,
        extra: true,
        status: 200,
      }),
      span('below', 'root', { startMs: 1300, callee: 'cache:6379', operation: 'GET', extra: true }),
      span('job', 'root', {
        startMs: 1500,
        kind: 'consumer',
        callee: null,
        operation: 'mail',
        attempt: null,
        delivery: 3,
      }),
    ]);
    await using tab = await openIncident({ exampleTrace });
    await eventually(() => spans(tab.page)).toEqual([
      'orders GET /stock2 s',
      'orders calls db GET /stock100 ms✕ timed out',
      'orders calls db GET /stockretry 1held 750 ms250 ms200',
      'orders calls cache:6379 GETextra100 ms',
      'orders maildelivery 3100 ms',
    ]);
    const [held, sent] = await tab.page.locator('.waterfall li:nth-child(3) .bar').all();
    expect((await held.boundingBox()).width / (await sent.boundingBox()).width).toBeCloseTo(3, 1);
  });

  it('shows the failing call of a long trace at once, and folds the good ones with a count', async () => {
    const good = many(100, (index) => span(`good-${index}`, 'root', { startMs: index }));
    const failing = many(4, (index) =>
      span(`bad-${index}`, 'root', { startMs: 500 + index, attempt: index + 1, failed: true }),
    );
    await using tab = await openIncident({ exampleTrace: trace([...good, ...failing], { folded: 220 }) });
    const { page } = tab;
    await page.getByText('retry 3').waitFor();
    expect((await spans(page)).slice(0, 2)).toEqual([
      'orders GET /stock(220 more spans below, not kept)2 s',
      'Show 100 spans with no failure or retry',
    ]);
    await page.getByRole('button', { name: 'Show 100 spans' }).click();
    await eventually(() => spans(page)).toHaveLength(105);
  });

  it('stops saying "Live", and stops the clock, once the collector no longer has the incident', async () => {
    await using tab = await openIncident({});
    const { page, collector } = tab;
    await page.getByText('For 2 min, since').waitFor();
    expect(await connection(page)).toBe('Live');
    delete collector.answers['incidents/on-db'];
    await page.getByText('The collector no longer has this.').waitFor();
    collector.answers.status = status({ nowMs: at(600), lastSpanAtMs: at(600), warnings: ['Later.'] });
    await page.getByText('Later.').waitFor();
    expect(await connection(page)).toBe('Not live');
    expect(await page.locator('.state').textContent()).toContain('For 2 min, since');
    await goTo(page, 'Map');
    await eventually(() => connection(page)).toBe('Live');
  });

  it('never stays on "Loading": for a long id, a failing answer, or Back with the collector down', async () => {
    await using tab = await openScripted(`incidents/${'a'.repeat(50_000)}`, {
      ...withIncidents(incident()),
      chains: 500,
    });
    const { page, collector } = tab;
    await heading(page, 'No such incident');
    await goTo(page, 'Worst case');
    await page.getByText('The collector answered with an error.').waitFor();
    await goTo(page, 'Incidents');
    await page.getByRole('link', { name: 'Retry storm on db' }).click();
    await card(page, 'Timeline').waitFor();
    await goTo(page, 'Incidents');
    await collector.stop();
    await page.goBack();
    await page.getByText(/The collector is not answering. What you see is from \d/).waitFor();
    await card(page, 'Timeline').waitFor();
    await goTo(page, 'Findings');
    await heading(page, 'This view could not be loaded');
  });

  it('sets code in advice as code, and opens the whole trace with the collector down', async () => {
    await using tab = await openIncident({ advice: ['Set `maxReceiveCount` to 3.'] });
    const { page, collector } = tab;
    expect(await card(page, 'What to do').locator('code').textContent()).toBe('maxReceiveCount');
    await collector.stop();
    await page.getByRole('link', { name: 'Open the whole trace' }).click();
    await page.getByText('The collector is not answering.').waitFor();
    expect(await spans(page)).toHaveLength(3);
  });

  it('gives no multiple for a storm that is only suspected', async () => {
    const hops = incident().hops.map((hop) => ({ ...hop, maxAttempts: 1, amplification: 1 }));
    await using tab = await openIncident({
      kind: 'suspected',
      severity: 'warning',
      amplification: 1,
      growth: 4,
      hops,
    });
    expect(await card(tab.page, 'Overview').textContent()).not.toContain('1×');
    expect(await card(tab.page, 'Overview').textContent()).toContain('4× their usual rate');
    expect(await copiedMarkdown(tab.page)).not.toContain('1×');
  });

  it('gives one severity in the list, on the page and in the copy, also once resolved', async () => {
    const over = { status: 'resolved', resolvedAtMs: at(100) };
    const incidents = withIncidents(
      incident('db', over),
      incident('cache', { ...over, kind: 'contained', severity: 'warning' }),
    );
    await using tab = await openScripted('incidents', incidents);
    const { page } = tab;
    const badges = () => page.locator('.state .badge').allTextContents();
    await eventually(badges).toEqual(['Resolved', 'Critical', 'Resolved', 'Contained']);
    await page.getByLabel('Severity').selectOption('Contained');
    await eventually(badges).toEqual(['Resolved', 'Contained']);
    await page.getByRole('link', { name: 'Contained failure of cache' }).click();
    expect(await copiedMarkdown(page)).toContain('**Severity:** contained');
  });

  it('exports one file that opens with no collector, no script and no request, and keeps names as text', async () => {
    const name = '</title></head><img src=x onerror=alert(1)>$&';
    const exampleTrace = trace([
      span('retry', 'root', { attempt: 2, extra: true }),
      span('below', 'retry', { service: name }),
    ]);
    await using tab = await openScripted(
      'incidents/a',
      withIncidents(incident(name, { id: 'a', exampleTrace })),
    );
    await card(tab.page, 'Timeline').waitFor();
    await tab.collector.stop();
    const [download] = await Promise.all([
      tab.page.waitForEvent('download'),
      tab.page.getByRole('button', { name: 'Export as HTML' }).click(),
    ]);
    const folder = mkdtempSync(join(tmpdir(), 'stormgauge-export-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    expect(download.suggestedFilename()).toMatch(/^incident-[\w-]+-2026-01-02T0304Z\.html$/);
    const file = join(folder, download.suggestedFilename());
    await download.saveAs(file);

    await using saved = await open(pathToFileURL(file).href);
    const { page } = saved;
    expect(await page.title()).toBe(`Retry storm on ${name}`);
    expect(await page.locator('script, img, link, button, a[href^="#"]').count()).toBe(0);
    expect(await card(page, 'Timeline').textContent()).toContain(
      `03:04:00Requests to ${name} begin to fail.`,
    );
    expect((await spans(page)).at(-1)).toContain(name);
    expect((await page.locator('.chart .critical .area').boundingBox()).height).toBeGreaterThan(100);
    expect((await page.locator('.bar.striped').boundingBox()).width).toBeGreaterThan(10);
    expect(await accessibilityFaults(page)).toEqual([]);
  });
});
