// Retakes the pictures in docs/images from real collectors: `npm run screenshots`, or with `-- FOLDER` to write elsewhere.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchCollector } from '../support/collector.js';
import { card, goTo, launchChromium, openTab } from './browser.js';
import { startLiveStorm, TOKEN } from './live-storm.js';
import { playTraffic } from './traffic.js';

const FOLDER = process.argv[2] ?? 'docs/images';
const WIDTH = 1280;
const HEALTHY_MS = 12_000;
const STORM_MS = 20_000;
/** The load beside an order is an average, and takes this long to forget the storm. */
const ORDER_MS = 15_000;

const browser = await launchChromium();

async function open(url: string) {
  const { page } = await openTab(browser, url, { viewport: { width: WIDTH, height: 800 } });
  page.setDefaultTimeout(120_000);
  return page;
}

/** From the top of the page, or of `first`, down to the end of `last`. */
async function shoot(page, name: string, last, first?) {
  await page.evaluate(() => scrollTo(0, 0));
  const { y, height } = await last.boundingBox();
  const top = first ? (await first.boundingBox()).y - 12 : 0;
  const clip = { x: 0, y: top, width: WIDTH, height: y + height + 12 - top };
  await page.screenshot({ path: join(FOLDER, `${name}.png`), fullPage: true, clip });
  console.log(`Wrote ${name}.png`);
}

async function shootChain() {
  await using storm = await startLiveStorm({ usersPerSecond: 3, unlinked: ['orders'] });
  await sleep(HEALTHY_MS);
  await storm.fail();
  await sleep(STORM_MS);
  const page = await open(`${storm.collector.url}/#/?control-token=${TOKEN}`);
  await page.getByRole('link', { name: 'Retry storm on db' }).first().click();
  await card(page, 'Act').getByText('Touches').waitFor();
  await shoot(page, 'incident', card(page, 'Callers that retry'));

  await goTo(page, 'Protection');
  await shoot(page, 'protection', page.getByRole('region').nth(1));

  await page.goBack();
  await page.getByRole('button', { name: 'Stop retries to db' }).click();
  await page.getByLabel('Your name').fill('on call');
  await page.keyboard.press('Enter');
  await sleep(ORDER_MS);
  await shoot(page, 'order', card(page, 'Load on db'), card(page, 'Act'));
  await page.close();
}

/** A shop's services, with made spans: the stock database fails under three of its flows. */
async function shootMap() {
  const healthy = [
    'web search index',
    'web accounts users-db',
    'mobile-api search index',
    'checkout payments ledger',
  ];
  const failing = [
    'web catalog inventory stock-db',
    'mobile-api checkout inventory stock-db',
    'warehouse stock-db',
  ];
  const flows = (paths: string[], attempts: number) =>
    paths.map((path) => ({ path: path.split(' '), attempts }));
  const collector = await launchCollector();
  const stopHealthy = playTraffic(collector.url, flows(healthy, 1));
  let stop = playTraffic(collector.url, flows(failing, 1));
  try {
    await sleep(HEALTHY_MS);
    stop();
    stop = playTraffic(collector.url, flows(failing, 3));
    await sleep(HEALTHY_MS);
    const page = await open(collector.url);
    await page.locator('.node.root').waitFor();
    await shoot(page, 'map', card(page, 'Service map'));
  } finally {
    stop();
    stopHealthy();
    await collector.stop('SIGKILL');
  }
}

try {
  await shootChain();
  await shootMap();
} finally {
  await browser.close();
}
