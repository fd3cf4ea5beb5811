// The main paths in Firefox, driven over WebDriver BiDi.
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launch } from 'puppeteer-core';
import { expect, it, onTestFinished } from 'vitest';
import { findProgram } from '../support/programs.js';
import { busyAnswers, order, status } from './answers.js';
import { accessibilityFaults, clippedText } from './browser.js';
import { scriptedCollector } from './scripted-collector.js';
import { eventually } from './suite.js';

const executablePath = findProgram('firefox-esr', 'firefox');

it.skipIf(!executablePath)(
  'leads in Firefox from the map to an incident, an order, its trace and its export',
  async () => {
    const downloads = mkdtempSync(join(tmpdir(), 'stormgauge-downloads-'));
    onTestFinished(() => rmSync(downloads, { recursive: true }));
    await using collector = await scriptedCollector({
      ...busyAnswers(),
      status: status({ changesNeedToken: true }),
      'POST orders': ({ body, authorization }) => {
        if (authorization !== 'Bearer token') return 403;
        collector.answers.orders.orders = [
          order({ ...body, effect: { tone: 'good', headline: 'Applied by 6 of 6 instances' } }),
        ];
        return order();
      },
    });
    const browser = await launch({
      browser: 'firefox',
      executablePath,
      timeout: 120_000,
      extraPrefsFirefox: {
        'browser.download.folderList': 2,
        'browser.download.dir': downloads,
        'browser.download.alwaysOpenPanel': false,
      },
    });
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    const shows = (text) => eventually(() => page.evaluate(() => document.body.textContent)).toContain(text);
    const click = (selector, text = '') =>
      page.locator(text ? `${selector}::-p-text(${text})` : selector).click();

    await page.setViewport({ width: 1280, height: 720 });
    await page.goto(collector.url);
    await click('.node.root .box');
    await shows('No retry is saving a user now.');
    expect(await page.$eval('.chart .critical .area', (area) => area.getBBox().height)).toBeGreaterThan(100);
    expect(await accessibilityFaults(page)).toEqual([]);

    await click('button.primary');
    await shows('This needs the control token');
    await page.keyboard.type('token');
    await page.keyboard.press('Tab');
    await page.keyboard.type('on call\n');
    await shows('Applied by 6 of 6 instances');

    await click('a', 'Open the whole trace');
    await shows('Waterfall');
    await page.keyboard.type('/mailer');
    await shows('mailer Service');
    await page.keyboard.press('Enter');
    await shows('1 caller and 1 dependency');
    await page.evaluate(() => history.go(-2));
    await shows('What broke');
    await eventually(() => page.evaluate(() => scrollY)).toBeGreaterThan(300);

    await page.setViewport({ width: 320, height: 640 });
    await eventually(() => clippedText(page)).toEqual([]);

    await click('button', 'Export as HTML');
    const saved = () =>
      readdirSync(downloads).filter(
        (name) => name.endsWith('.html') && statSync(join(downloads, name)).size > 0,
      );
    await eventually(saved).toHaveLength(1);
    await collector.stop();
    await page.goto(pathToFileURL(join(downloads, saved()[0])).href);
    await shows('Example trace');
    expect(await page.$eval('.chart .critical .area', (area) => area.getBBox().height)).toBeGreaterThan(100);
    expect(errors).toEqual([]);
  },
  240_000,
);
