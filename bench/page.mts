/** How soon the page can be used, in Chromium, on a real collector that is ingesting a large estate's storms. */
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { launchCollector } from '../test/support/collector.js';
import { CHROMIUM, launchChromium } from '../test/ui/browser.js';
import { playTraffic } from '../test/ui/traffic.js';
import { median, printMachine, printTable, target } from './report.mts';

const RUNS = Number(parseArgs({ options: { runs: { type: 'string', default: '5' } } }).values.runs);
const SERVICES = 1500;
const INCIDENTS = 200;
const FRONT_ENDS = 20;
const TARGET_MS = 1000;
const CALM_MS = 10_000;
const WARM_UP_MS = 60_000;
const WATCH_MS = 3000;

const many = <Item,>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));

/** Each storm has services of its own. The rest hang under a few front ends. */
const storms = many(INCIDENTS, (index) => ({ path: [`shop-${index}`, `db-${index}`], attempts: 3 }));
const healthy = many((SERVICES - 2 * INCIDENTS - FRONT_ENDS) / 2, (index) => ({
  path: [`web-${index % FRONT_ENDS}`, `api-${index}`, `store-${index}`],
}));

/** Runs in the page. Notes the first frame after `selector` matches, and the longest task from then on. */
const probe = (selector: string) => `
  window.longestTaskMs = 0;
  window.usable = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(${JSON.stringify(selector)})) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { childList: true, subtree: true });
  }).then((atMs) => {
    new PerformanceObserver((tasks) => {
      for (const { duration } of tasks.getEntries()) longestTaskMs = Math.max(longestTaskMs, duration);
    }).observe({ type: 'longtask' });
    return atMs;
  });`;

if (!CHROMIUM) throw new Error('This benchmark needs Chromium.');
const collector = await launchCollector({ settings: { settleTime: '2s' } });
const stops = [playTraffic(collector.url, healthy, 5000)];
const browser = await launchChromium();

async function estate() {
  const [{ incidents }, { edges }] = await Promise.all([
    collector.get('/api/v1/incidents?brief'),
    collector.get('/api/v1/edges'),
  ]);
  return {
    open: incidents.filter(({ status }) => status === 'firing'),
    services: new Set(edges.flatMap(({ caller, callee }) => [caller, callee])).size,
  };
}

/** Each load has a new browser context, and so an empty cache. Only the last is watched as it polls. */
async function measure(address: string, selector: string) {
  const usableMs: number[] = [];
  const cpuMs: number[] = [];
  let longestTaskMs = 0;
  for (let run = 1; run <= RUNS; run++) {
    const page = await browser.newPage();
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
    await page.addInitScript(probe(selector));
    await page.goto(`${collector.url}/#/${address}`);
    await page.waitForSelector(selector, { state: 'attached' });
    usableMs.push(await page.evaluate('usable'));
    const { metrics } = await devtools.send('Performance.getMetrics');
    cpuMs.push(1000 * metrics.find(({ name }) => name === 'TaskDuration').value);
    if (run === RUNS) longestTaskMs = await sleep(WATCH_MS).then(() => page.evaluate('longestTaskMs'));
    await page.close();
  }
  return {
    usableMs: median(usableMs),
    slowestMs: Math.max(...usableMs),
    cpuMs: median(cpuMs),
    longestTaskMs,
  };
}

try {
  const stopCalm = playTraffic(
    collector.url,
    storms.map(({ path }) => ({ path })),
    1000,
  );
  await sleep(CALM_MS);
  stopCalm();
  stops.push(playTraffic(collector.url, storms, 1000));
  const giveUpAtMs = Date.now() + WARM_UP_MS;
  while ((await estate()).open.length < INCIDENTS && Date.now() < giveUpAtMs) await sleep(1000);
  const [first] = (await estate()).open;
  if (!first) throw new Error('The storms opened no incident.');
  const views = {
    Map: ['', 'main:has(.incident):has(.node):has(tbody tr)'],
    Incidents: ['incidents', '.incident'],
    'An incident': [`incidents/${first.id}`, 'main:has(.chart svg):has(.waterfall)'],
    'A service': ['services/web-0', 'main:has(.node):has(tbody tr)'],
    Search: ['search/api', '.results li'],
    Findings: ['findings', '.finding'],
    'Worst case': ['chains', '.worst'],
    Fleet: ['fleet', '.services li'],
  };
  const results = [];
  for (const [name, [address, selector]] of Object.entries(views))
    results.push({ name, ...(await measure(address, selector)) });

  const { open, services } = await estate();
  printMachine();
  console.log(`Chromium ${browser.version()}, ${services} services, ${open.length} open incidents\n`);
  printTable(
    ['View', `Usable after, median of ${RUNS}`, 'Slowest', "Main thread's CPU", 'Longest task while polling'],
    results.map(({ name, usableMs, slowestMs, cpuMs, longestTaskMs }) => [
      name,
      `${Math.round(usableMs)} ms`,
      `${Math.round(slowestMs)} ms`,
      `${Math.round(cpuMs)} ms`,
      // The browser reports no task shorter than this.
      longestTaskMs > 0 ? `${Math.round(longestTaskMs)} ms` : 'under 50 ms',
    ]),
  );
  target(
    `${SERVICES} services and ${INCIDENTS} open incidents`,
    services >= SERVICES && open.length >= INCIDENTS,
  );
  target(
    `every view is usable within ${TARGET_MS} ms`,
    results.every(({ usableMs }) => usableMs <= TARGET_MS),
  );
} finally {
  for (const stop of stops) stop();
  await Promise.all([browser.close(), collector.stop('SIGKILL')]);
}
