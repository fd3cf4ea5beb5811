/**
 * The real collector, fed from this process: its speed beside the OpenTelemetry Collector's, how that speed scales,
 * and its memory and stalls when full.
 *
 *   --only speed|scaling|memory   one part
 *   --spans N                     spans in the largest runs (2,000,000)
 *   --overload [--seconds N]      instead: twice the load that it can take (300 s)
 */
import { parseArgs } from 'node:util';
import { formatCount } from '../dist/conventions/format.js';
import { measureFull } from './collector/memory.mts';
import { type Case, collectorSpeed, floorSpeed, peerSpeed } from './collector/speed.mts';
import { printMachine, printTable, target } from './report.mts';

const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    spans: { type: 'string', default: '2000000' },
    overload: { type: 'boolean' },
    seconds: { type: 'string', default: '300' },
  },
});
const spans = Number(values.spans);
const TRAFFIC = { healthy: { services: 40 }, storming: { services: 40, storming: true } };

const times = (value: number) => `${value.toFixed(2)}×`;

async function speed(): Promise<void> {
  const { healthy: shape, storming: storm } = TRAFFIC;
  const cases: [string, Case][] = [
    ['protobuf, healthy', { shape, spans: spans / 2 }],
    ['protobuf, storming', { shape: storm, spans: spans / 2 }],
    ['JSON, healthy', { shape, spans: spans / 10, format: 'json' }],
    ['gRPC, 7 spans a request, healthy', { shape, spans: spans / 20, transport: 'grpc', batchSpans: 7 }],
  ];
  const runs = await Promise.all(
    cases.map(async ([name, test]) => {
      const [ours, peer, floor] = await Promise.all([
        collectorSpeed(test),
        peerSpeed(test),
        floorSpeed(test),
      ]);
      return { name, ours, peer, floor };
    }),
  );
  printTable(
    ['Spans per CPU-second', 'stormgauge', 'OpenTelemetry Collector', 'Ratio', 'Ratio if Node only decodes'],
    runs.map(({ name, ours, peer, floor }) => [
      name,
      formatCount(ours),
      formatCount(peer),
      times(ours / peer),
      times(floor / peer),
    ]),
  );
  const [healthy, storming] = runs;
  target('protobuf, healthy: 2.5 times the OpenTelemetry Collector', healthy.ours >= 2.5 * healthy.peer);
  target('protobuf, storming: 2 times the OpenTelemetry Collector', storming.ours >= 2 * storming.peer);
}

async function scaling(): Promise<void> {
  const base = { shape: TRAFFIC.healthy, spans: spans / 2 };
  const pairs: [string, Case, Case][] = [
    [
      `traces: ${formatCount(spans / 70)} → ${formatCount(spans / 7)}`,
      { ...base, spans: spans / 10 },
      { ...base, spans },
    ],
    ['services: 40 → 400', base, { ...base, shape: { services: 400 } }],
    [
      'siblings: 100 → 1,000',
      { ...base, shape: { services: 40, siblings: 100 } },
      { ...base, shape: { services: 40, siblings: 1000 } },
    ],
  ];
  const results = await Promise.all(
    pairs.map(async ([name, ...cases]) => {
      const [once, tenfold] = await Promise.all(cases.map(collectorSpeed));
      return { name, once, tenfold };
    }),
  );
  printTable(
    ['Ten times the', 'µs a span before', 'µs a span after', 'Cost'],
    results.map(({ name, once, tenfold }) => [
      name,
      (1e6 / once).toFixed(2),
      (1e6 / tenfold).toFixed(2),
      times(once / tenfold),
    ]),
  );
  for (const { name, once, tenfold } of results)
    target(`cost rises at most 30% with ${name}`, once / tenfold <= 1.3);
}

async function memory(): Promise<void> {
  const runs = [await measureFull(TRAFFIC.healthy, spans), await measureFull(TRAFFIC.storming, spans)];
  const row = (name: string, cell: (run: (typeof runs)[0]) => string) => [name, ...runs.map(cell)];
  printTable(
    ['When full', 'Healthy', 'Storming'],
    [
      row('buffered spans', (run) => formatCount(run.buffered)),
      row('bytes per buffered span', (run) => formatCount(run.bytesPerSpan)),
      row('peak resident memory', (run) => `${formatCount(run.peakBytes / 1e6)} MB`),
      row('event-loop stall, 99.9th percentile', (run) => `${run.p999Ms.toFixed(1)} ms`),
      row('longest stall', (run) => `${run.maxMs.toFixed(1)} ms`),
    ],
  );
  target(
    'at most 160 bytes per buffered span',
    runs.every((run) => run.bytesPerSpan <= 160),
  );
  target(
    'stalls under 50 ms at the 99.9th percentile',
    runs.every((run) => run.p999Ms < 50),
  );
}

printMachine();
if (values.overload) await (await import('./collector/overload.mts')).runOverload(Number(values.seconds));
else {
  const parts = Object.entries({ speed, scaling, memory }).filter(([name]) => name === (values.only ?? name));
  if (parts.length === 0) throw new Error('--only takes speed, scaling or memory.');
  for (const [, run] of parts) {
    await run();
    console.log();
  }
}
