/** Offers twice what the collector can take, and meanwhile breaks the database of four real services. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startChain } from '../../test/support/chain.js';
import { startReceiver } from '../../test/support/receiver.js';
import { runScenario } from '../lab/run-scenario.mts';
import { SCENARIOS } from '../lab/scenarios.mts';
import { median, printTable, target } from '../report.mts';
import { feed, httpSender, type Sender } from './feed.mts';
import { Reel } from './reel.mts';
import { startMeasured } from './servers.mts';

const CAP_BYTES = 1e9;
const ALERT_WITHIN_MS = 15_000;
const CAPACITY_SPANS = 1_000_000;

export async function runOverload(seconds: number): Promise<void> {
  const receiver = await startReceiver();
  const server = await startMeasured({ args: ['--webhook', receiver.url] });
  const chain = await startChain({ agent: 'observe', collectorUrl: server.url });
  const reel = new Reel({ services: 40 }, 'protobuf');
  const sender = httpSender(server.url, reel);

  // Capacity is taken once the collector is full, when each new span also costs the settling of an old one.
  await feed(sender, reel, 2 * CAPACITY_SPANS);
  const beganMs = performance.now();
  const capacity = (await feed(sender, reel, CAPACITY_SPANS)) / ((performance.now() - beganMs) / 1000);

  const load = offer(sender, reel, 2 * capacity, seconds);
  const storm = sleep(Math.max(0, seconds * 500 - 15_000)).then(() =>
    runScenario(chain, { ...SCENARIOS.outage, faultMs: ALERT_WITHIN_MS, recoveryMs: 0 }),
  );
  const resident: number[] = [];
  let alertAtMs = Number.POSITIVE_INFINITY;
  const isStorm = ({ body }) => JSON.stringify(body).includes('"root_cause":"db"');
  for (const endMs = Date.now() + seconds * 1000; Date.now() < endMs; await sleep(250)) {
    resident.push(await server.ask('residentBytes'));
    if (receiver.requests.some(isStorm)) alertAtMs = Math.min(alertAtMs, Date.now());
    if (resident.at(-1) > CAP_BYTES) throw new Error('The collector passed the memory cap.');
  }
  const { partial } = await server.status();
  const [{ offered, accepted }, { faultStartMs }] = await Promise.all([load, storm]);
  const peakBytes = await server.ask('peakResidentBytes');
  sender.close();
  await chain.stop();
  const exitCode = await server.stop();
  await receiver.stop();

  const quarter = (n: number) =>
    median(resident.slice((resident.length * (n - 1)) / 4, (resident.length * n) / 4));
  const megabytes = (bytes: number) => `${Math.round(bytes / 1e6)} MB`;
  const alertMs = alertAtMs - faultStartMs;
  printTable(
    [`Overload for ${seconds} s`, 'Result'],
    [
      ['capacity, spans a second', Math.round(capacity).toLocaleString('en')],
      ['offered', Math.round(offered / seconds).toLocaleString('en')],
      ['accepted', Math.round(accepted / seconds).toLocaleString('en')],
      ['resident memory in each quarter', [1, 2, 3, 4].map((n) => megabytes(quarter(n))).join(', ')],
      ['peak resident memory', megabytes(peakBytes)],
      ['from fault to alert', Number.isFinite(alertMs) ? `${(alertMs / 1000).toFixed(1)} s` : 'no alert'],
    ],
  );
  target('twice the capacity was offered, within 5%', offered / seconds >= 1.9 * capacity);
  target(
    'it sheds with 503 and Retry-After, and says that counts are partial',
    accepted < offered && partial,
  );
  target('it stays up, and exits cleanly', exitCode === 0);
  target('it stays under 1 GB', peakBytes < CAP_BYTES);
  target('memory is flat: the last quarter is within 10% of the second', quarter(4) <= 1.1 * quarter(2));
  target('the storm is alerted within 15 s', alertMs >= 0 && alertMs <= ALERT_WITHIN_MS);
}

/** Sends on schedule, whatever the answers. It stops adding to 2,000 unanswered requests, and the table then shows less offered. */
async function offer(sender: Sender, reel: Reel, spansPerSecond: number, seconds: number) {
  const totals = { offered: 0, accepted: 0 };
  const unanswered = new Set<Promise<void>>();
  const beganMs = performance.now();
  for (let elapsed = 0; elapsed < seconds; elapsed = (performance.now() - beganMs) / 1000) {
    for (
      let burst = 0;
      burst < 32 && totals.offered < elapsed * spansPerSecond && unanswered.size < 2000;
      burst++
    ) {
      const { bytes, spans } = reel.next();
      totals.offered += spans;
      const answer = sender.send(bytes).then((accepted) => {
        if (accepted) totals.accepted += spans;
        unanswered.delete(answer);
      });
      unanswered.add(answer);
    }
    await sleep(1);
  }
  await Promise.all(unanswered);
  return totals;
}
