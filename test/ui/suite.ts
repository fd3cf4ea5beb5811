import { afterAll, beforeAll, expect, vi } from 'vitest';
import { launchChromium, openTab } from './browser.js';
import { scriptedCollector } from './scripted-collector.js';

const DESKTOP = { viewport: { width: 1280, height: 720 }, colorScheme: 'light' };

/** As `expect.poll`, with patience for a busy machine. */
export const eventually = (read) => expect.poll(read, { timeout: 20_000 });

/**
 * One tab for a suite's tests, since opening one costs more than most tests do. Leaving a page checks that
 * it threw nothing and asked for nothing from elsewhere.
 */
export function useChromium() {
  // A browser slows down far more than Node does on a busy machine.
  vi.setConfig({ testTimeout: 240_000, hookTimeout: 120_000 });
  let browser;
  let tab;
  beforeAll(async () => {
    browser = await launchChromium();
    tab = await openTab(browser, 'about:blank', { permissions: ['clipboard-read', 'clipboard-write'] });
  });
  afterAll(() => browser?.close());

  async function open(url, { viewport, colorScheme } = DESKTOP) {
    const { page, faults } = tab;
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await page.goto(url);
    async function leave() {
      await page.goto('about:blank');
      expect(faults.splice(0)).toEqual([]);
    }
    return { page, [Symbol.asyncDispose]: leave };
  }

  /** Opens `address`, such as `incidents/a`, on a collector that gives these answers. */
  async function openScripted(address, answers = {}, screen = DESKTOP) {
    const collector = await scriptedCollector(answers);
    const opened = await open(`${collector.url}/#/${address}`, screen);
    const leave = () => opened[Symbol.asyncDispose]().finally(collector.stop);
    return { page: opened.page, collector, [Symbol.asyncDispose]: leave };
  }

  return { open, openScripted };
}
