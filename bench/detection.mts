/** Time from a fault to its alert, and from its last failure to the resolution, with real services, agents and a collector. */
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startCollector } from '../dist/collector/collector.js';
import { MAX_LAG_MS } from '../dist/drill/load.js';
import { startChain } from '../test/support/chain.js';
import { startReceiver } from '../test/support/receiver.js';
import { runScenario } from './lab/run-scenario.mts';
import { failing, metastable, SCENARIOS } from './lab/scenarios.mts';
import { median, printMachine, printTable, target } from './report.mts';

const RESOLVE_WITHIN_MS = 120_000;
const TRIES = 3;
const STORM = ['firing critical db', 'resolved critical db'];

const pageWithin = (limit) => ({
  text: `one critical alert for db within ${limit} s, and its resolution within a minute`,
  isMet: (run) =>
    run.alerts.join() === STORM.join() && run.alertMs <= limit * 1000 && run.resolveMs <= 60_000,
});

const GOALS = {
  outage: pageWithin(3),
  metastable: pageWithin(5),
  critical: pageWithin(10),
  warning: { text: 'a warning at most', isMet: (run) => !run.alerts.join().includes('critical') },
  none: { text: 'no alert', isMet: (run) => run.alerts.length === 0 },
  contained: {
    text: 'one warning, of kind contained',
    isMet: (run) =>
      run.alerts.join() === 'firing warning db,resolved warning db' && run.kinds.join() === 'contained',
  },
};

const ROWS = {
  outage: { scenario: SCENARIOS.outage, goal: 'outage' },
  // With the loop it never recovers, until the users stop.
  metastable: { scenario: { ...metastable(), recoveryMs: 10_000 }, goal: 'metastable' },
  brownout: { scenario: SCENARIOS.brownout, goal: 'warning' },
  flaky: { scenario: SCENARIOS.flaky, goal: 'none' },
  healthy: { scenario: failing(0, 20, 12_000), goal: 'none' },
  'outage-no-retries': { scenario: SCENARIOS.outage, client: 'no-retries', goal: 'none' },
  'outage-one-hop': {
    scenario: SCENARIOS.outage,
    client: { gateway: 'no-retries', orders: 'no-retries' },
    goal: 'critical',
  },
  'outage-tenth': { scenario: failing(1, 1, 12_000, 8000), goal: 'critical' },
  'outage-one-route': {
    scenario: {
      ...failing(0, 20, 12_000, 8000),
      routes: [
        { path: '/stock', weight: 95 },
        { path: '/report', weight: 5 },
      ],
      fault: [{ kind: 'status', status: 503, path: '/report' }],
    },
    goal: 'critical',
  },
  'outage-protect': { scenario: SCENARIOS.outage, agent: 'protect', goal: 'contained' },
};

async function measure({ scenario, client = 'loop', agent = 'observe' }, seed) {
  const receiver = await startReceiver();
  const collector = await startCollector({ port: 0, webhooks: [receiver.url] });
  const chain = await startChain({ client, agent, collectorUrl: collector.url, seed });
  try {
    const run = await runScenario(chain, scenario, { seed });
    const alerts = () =>
      receiver.requests.flatMap(({ body, atMs }) => body.alerts.map((alert) => ({ ...alert, atMs })));
    const isFiring = () => collector.api.incidents().incidents.some(({ status }) => status === 'firing');
    while (isFiring() && Date.now() < run.endMs + RESOLVE_WITHIN_MS) await sleep(100);
    await collector.close();
    if (values.verbose)
      for (const { atMs, status, annotations } of alerts())
        console.error(
          `${seconds(atMs - run.faultStartMs)} ${status}: ${annotations.summary}\n${annotations.description}\n`,
        );
    return {
      // An update repeats the line before it.
      alerts: alerts()
        .map(({ status, labels }) => `${status} ${labels.severity} ${labels.root_cause}`)
        .filter((line, index, lines) => line !== lines[index - 1]),
      kinds: collector.api.incidents().incidents.map((incident) => incident.kind),
      disturbed: run.lagP99Ms > MAX_LAG_MS || (run.phases.baseline.success ?? 1) < 0.95,
      alertMs: alerts()[0]?.atMs - run.faultStartMs,
      resolveMs: alerts().at(-1)?.atMs - collector.api.incidents().incidents[0]?.lastFailureAtMs,
    };
  } finally {
    await chain.stop();
    await collector.close();
    await receiver.stop();
  }
}

/** A starved machine storms by itself, and the collector rightly says so. */
async function measureUndisturbed(name, seed) {
  for (let tries = 1; ; tries++) {
    const run = await measure(ROWS[name], seed);
    if (run.disturbed) console.error(`${name}, seed ${seed}: disturbed by other load on this machine`);
    if (!run.disturbed || tries === TRIES) return run;
  }
}

const seconds = (ms) => (Number.isFinite(ms) ? `${(ms / 1000).toFixed(1)} s` : '');

const { values } = parseArgs({
  options: {
    scenarios: { type: 'string', default: Object.keys(ROWS).join() },
    seeds: { type: 'string', default: '2' },
    verbose: { type: 'boolean' },
  },
});
const names = values.scenarios.split(',');
if (!names.every((name) => name in ROWS) || !(Number(values.seeds) >= 1)) {
  console.error(
    `Usage: npm run bench -- detection [--seeds N] [--verbose] [--scenarios ${Object.keys(ROWS)}]`,
  );
  process.exit(2);
}

printMachine();
const results = [];
for (const name of names) {
  const runs = [];
  for (let seed = 1; seed <= Number(values.seeds); seed++) runs.push(await measureUndisturbed(name, seed));
  results.push({ name, runs, goal: GOALS[ROWS[name].goal] });
}
printTable(
  ['Scenario', 'Alerts', 'Fault to alert', 'Slowest', 'Last failure to resolution'],
  results.map(({ name, runs }) => {
    const alerted = runs.filter((run) => run.alerts.length > 0);
    const fired = (run) =>
      run.alerts
        .filter((alert) => alert.startsWith('firing'))
        .join(', ')
        .replaceAll('firing ', '');
    const outcomes = runs.map(
      (run) => fired(run) || (run.kinds.includes('contained') ? 'none (contained)' : 'none'),
    );
    return [
      name,
      [...new Set(outcomes)].join(' or '),
      seconds(median(alerted.map((run) => run.alertMs))),
      seconds(Math.max(...alerted.map((run) => run.alertMs))),
      seconds(median(alerted.map((run) => run.resolveMs))),
    ];
  }),
);
for (const { name, runs, goal } of results) target(`${name}: ${goal.text}`, runs.every(goal.isMet));
