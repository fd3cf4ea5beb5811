import { afterAll, beforeAll, expect } from 'vitest';
import { launchChromium, openTab } from './browser.js';
import { scriptedCollector } from './scripted-collector.js';

/** As `expect.poll`, with patience for a busy machine. */
export const eventually = (read) => expect.poll(read, { timeout: 20_000 });

/** One browser for a suite's tests. Closing a tab also checks that the page threw and leaked nothing. */
export function useChromium() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  async function open(url, options = {}) {
    const { page, faults } = await openTab(browser, url, options);
    async function close() {
      await page.close();
      expect(faults).toEqual([]);
    }
    return { page, [Symbol.asyncDispose]: close };
  }

  /** Opens `address`, such as `incidents/a`, on a collector that gives these answers. */
  async function openScripted(address, answers = {}, options = {}) {
    const collector = await scriptedCollector(answers);
    const tab = await open(`${collector.url}/#/${address}`, options);
    const close = () => tab[Symbol.asyncDispose]().finally(collector.stop);
    return { page: tab.page, collector, [Symbol.asyncDispose]: close };
  }

  return { open, openScripted };
}
