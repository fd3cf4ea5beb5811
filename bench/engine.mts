/** The CPU cost of one successful call through each library, in alternating rounds of one process. */
import { circuitBreaker, ExponentialBackoff, handleAll, retry, SamplingBreaker, wrap } from 'cockatiel';
import Opossum from 'opossum';
import { createPolicy } from '../dist/index.js';
import { median, printMachine, printTable, target } from './report.mts';

const CALLS = 200_000;
const ROUNDS = 11;

const work = async () => 1;
const ours = createPolicy({ retry: { attempts: 3 }, deadlineMs: 3000 });
const cockatiel = wrap(
  retry(handleAll, { maxAttempts: 2, backoff: new ExponentialBackoff() }),
  circuitBreaker(handleAll, {
    halfOpenAfter: 5000,
    breaker: new SamplingBreaker({ threshold: 0.5, duration: 10_000, minimumRps: 2 }),
  }),
);
const opossum = new Opossum(work, { timeout: 3000 });
const readsSignal = async ({ signal }) => signal.aborted;

/** The least that a call with a deadline and a measured latency does: two clock reads, and a promise that a timer could end. */
function interruptible(): Promise<unknown> {
  const startedAtMs = performance.now();
  return new Promise((resolve, reject) => work().then(resolve, reject)).then(
    () => performance.now() - startedAtMs,
  );
}

const OURS = 'stormgauge: retry, breaker, budget, deadline';
const PEER = 'cockatiel: retry, breaker';
const contenders: Record<string, () => Promise<unknown>> = {
  'bare await': work,
  [OURS]: () => ours.execute(work),
  'the same, reading its signal': () => ours.execute(readsSignal),
  'floor: two clock reads and a promise that a deadline could end': interruptible,
  'floor: a new AbortSignal alone': async () => new AbortController().signal.aborted,
  [PEER]: () => cockatiel.execute(work),
  'opossum: breaker, timeout': () => opossum.fire(),
};

const costsNs = Object.fromEntries(Object.keys(contenders).map((name) => [name, [] as number[]]));
for (let round = 0; round <= ROUNDS; round++) {
  for (const [name, call] of Object.entries(contenders)) {
    const before = process.cpuUsage();
    for (let count = 0; count < CALLS; count++) await call();
    const { user, system } = process.cpuUsage(before);
    // The first round warms the compiler.
    if (round > 0) costsNs[name].push(((user + system) * 1000) / CALLS);
    await new Promise((resolve) => setImmediate(resolve));
  }
}
opossum.shutdown();

const ratioOf = (name: string) => median(costsNs[name]) / median(costsNs[PEER]);
printMachine();
printTable(
  ['Successful call', 'CPU ns', 'To cockatiel'],
  Object.keys(contenders).map((name) => [name, Math.round(median(costsNs[name])), ratioOf(name).toFixed(2)]),
);
target("at most 0.6× of cockatiel's time", ratioOf(OURS) <= 0.6);
target(
  'no more than cockatiel when the function reads its signal',
  ratioOf('the same, reading its signal') <= 1,
);
