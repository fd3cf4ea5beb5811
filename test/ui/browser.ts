// Debian's Chromium, and what every test of the page watches for.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { chromium } from 'playwright-core';
import { findProgram } from '../support/programs.js';

export const CHROMIUM = findProgram('chromium', 'chromium-browser', 'google-chrome');
export const PHONE = { viewport: { width: 320, height: 640 }, colorScheme: 'dark' } as const;

const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

export const launchChromium = () => chromium.launch({ executablePath: CHROMIUM, args: FLAGS });

/** `faults` gathers script errors, dialogs, blocked content and requests to anywhere else. */
export async function openTab(browser, url, options = {}) {
  const page = await browser.newPage({ timezoneId: 'UTC', ...options });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('console', (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
  page.on('request', (sent) => {
    const isOwn = sent.isNavigationRequest() || new URL(sent.url()).origin === new URL(page.url()).origin;
    if (!isOwn) faults.push(sent.url());
  });
  await page.goto(url);
  return { page, faults };
}

export const heading = (page, name) => page.getByRole('heading', { name }).first().waitFor();
export const focusedText = (page) => page.evaluate(() => document.activeElement.textContent);
export const card = (page, name) => page.getByRole('region', { name, exact: true });
export const goTo = (page, name) => page.getByRole('navigation').getByRole('link', { name }).click();

export async function copiedMarkdown(page): Promise<string> {
  await page.getByRole('button', { name: 'Copy as Markdown' }).press('Enter');
  await page.getByRole('button', { name: 'Copied' }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** What axe-core finds wrong, a line for each element. It takes a page of Playwright or of Puppeteer. */
export async function accessibilityFaults(page): Promise<string[]> {
  if (!(await page.evaluate('"axe" in window')))
    await page.evaluate(readFileSync(createRequire(__filename).resolve('axe-core/axe.min.js'), 'utf8'));
  return page.evaluate(`axe.run({ resultTypes: ['violations'], preload: false }).then(({ violations }) =>
    violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => id + ': ' + html)))`);
}

/** Text that is cut off, or that lies beyond the side of the screen. A map may scroll. */
export function clippedText(page): Promise<string[]> {
  return page.evaluate(() =>
    [...document.querySelectorAll('body *:not(.map, .map *, input, select, option, .skip)')]
      .filter((element) => {
        const { left, right } = element.getBoundingClientRect();
        const hides = getComputedStyle(element).overflowX !== 'visible';
        return (
          left < -1 || right > innerWidth + 1 || (hides && element.scrollWidth > element.clientWidth + 1)
        );
      })
      .map((element) => element.outerHTML.slice(0, 120)),
  );
}
