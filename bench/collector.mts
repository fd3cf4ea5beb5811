/**
 * The real collector, fed from this process: its speed beside its yardsticks, how that speed scales,
 * and its memory and stalls when full.
 *
 *   --only speed|scaling|memory   one part
 *   --spans N                     spans in the largest runs (2,000,000)
 *   --overload [--seconds N]      instead: twice the load that it can take (300 s)
 */
import { parseArgs } from 'node:util';
import { formatCount } from '../dist/conventions/format.js';
import { measureFull } from './collector/memory.mts';
import { type Case, collectorSpeed, jsonParseSpeed, peerSpeed } from './collector/speed.mts';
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
  const measure = async (test: Case) => {
    const few = { ...test, spans: test.spans / 2 };
    const [protobuf, baseline, decode, floor, json, parse, gzip, grpc, small] = await Promise.all([
      collectorSpeed(test),
      peerSpeed('baseline', few),
      peerSpeed('decode', few),
      peerSpeed('floor', test),
      collectorSpeed({ ...few, format: 'json' }),
      jsonParseSpeed(few),
      collectorSpeed({ ...few, transport: 'gzip' }),
      collectorSpeed({ ...test, transport: 'grpc' }),
      collectorSpeed({ ...test, spans: test.spans / 10, transport: 'grpc', batchSpans: 7 }),
    ]);
    return { protobuf, baseline, decode, floor, json, parse, gzip, grpc, small };
  };
  const healthy = await measure({ shape: TRAFFIC.healthy, spans: spans / 2 });
  const storming = await measure({ shape: TRAFFIC.storming, spans: spans / 2 });
  const row = (name: string, cell: (run: typeof healthy) => string) => [name, cell(healthy), cell(storming)];
  printTable(
    ['Spans per CPU-second', 'Healthy', 'Storming'],
    [
      row('floor: Fastify, walking the bytes', (run) => formatCount(run.floor)),
      row('Fastify, full protobufjs decode, nothing held', (run) => formatCount(run.decode)),
      row('baseline: the same, spans held as objects', (run) => formatCount(run.baseline)),
      row('collector, protobuf', (run) => formatCount(run.protobuf)),
      row('  over the baseline', (run) => times(run.protobuf / run.baseline)),
      row('collector, protobuf with gzip', (run) => formatCount(run.gzip)),
      row('collector, gRPC', (run) => formatCount(run.grpc)),
      row('collector, gRPC, 7 spans a request', (run) => formatCount(run.small)),
      row('JSON.parse alone', (run) => formatCount(run.parse)),
      row('collector, JSON', (run) => formatCount(run.json)),
      row('  cost over JSON.parse', (run) => times(run.parse / run.json)),
    ],
  );
  const both = (holds: (run: typeof healthy) => boolean) => holds(healthy) && holds(storming);
  target('protobuf, healthy: 3 times the baseline', healthy.protobuf >= 3 * healthy.baseline);
  target('protobuf, storming: 2.5 times the baseline', storming.protobuf >= 2.5 * storming.baseline);
  target(
    'protobuf: 100,000 spans per CPU-second',
    both((run) => run.protobuf >= 100_000),
  );
  target(
    'JSON: at most four times the cost of JSON.parse',
    both((run) => run.parse <= 4 * run.json),
  );
  target(
    'JSON: 40,000 spans per CPU-second',
    both((run) => run.json >= 40_000),
  );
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
      row('spans held', (run) => formatCount(run.held)),
      row('bytes per held span', (run) => formatCount(run.bytesPerSpan)),
      row('peak resident memory', (run) => `${formatCount(run.peakBytes / 1e6)} MB`),
      row('event-loop stall, 99.9th percentile', (run) => `${run.p999Ms.toFixed(1)} ms`),
      row('longest stall', (run) => `${run.maxMs.toFixed(1)} ms`),
    ],
  );
  target(
    'at most 160 bytes per held span',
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
