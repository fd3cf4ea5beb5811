/**
 * The CPU that the agent adds to a small proxy's request, as a ratio to what stock OpenTelemetry adds.
 *   --client http|fetch   one client only
 *   --mode observe|protect, --rounds N   the agent's mode, and how many turns of 400 requests each set-up takes
 *   --start-up   in place of that, what it adds to a start
 *   --soak [--requests N]   in place of that, the heap over a million requests, one in a hundred of which fails
 */
import { parseArgs } from 'node:util';
import { AGENT, FLOOR, measure, type SetUp, STOCK, startBackend, startService } from './overhead/measure.mts';
import { measureStartUp } from './overhead/start-up.mts';
import { median, printMachine, printTable, target } from './report.mts';

const { values: flags } = parseArgs({
  options: {
    client: { type: 'string' },
    mode: { type: 'string', default: 'protect' },
    rounds: { type: 'string', default: '70' },
    requests: { type: 'string', default: '1000000' },
    'start-up': { type: 'boolean', default: false },
    soak: { type: 'boolean', default: false },
  },
});

const TARGETS: Record<string, Record<string, number>> = {
  http: { 'all traced': 0.5, '1% sampled': 0.35 },
  fetch: { 'all traced': 0.65, '1% sampled': 0.6 },
};
const SAMPLED = { OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0.01' };
const agent = (tracing: string, env = {}): SetUp => ({
  name: `agent, ${tracing}`,
  preload: AGENT,
  env: { STORMGAUGE_MODE: flags.mode, ...env },
});
const SET_UPS: SetUp[] = [
  { name: 'bare' },
  { name: 'floor: AsyncLocalStorage alone', preload: FLOOR },
  { name: 'floor: that, and a traceparent header', preload: FLOOR, env: { FLOOR: 'traceparent' } },
  agent('tracing off', { OTEL_SDK_DISABLED: 'true' }),
  agent('1% sampled', SAMPLED),
  { name: 'stock, 1% sampled', preload: STOCK, env: SAMPLED },
  agent('all traced'),
  { name: 'stock, all traced', preload: STOCK },
];

async function compare(client: string): Promise<void> {
  const results = await measure(
    { workload: client, turn: 400 },
    SET_UPS,
    await startBackend(),
    Number(flags.rounds),
  );
  const addedUs = (name: string) =>
    (results.find((each) => each.name === name)?.cpuUs ?? Number.NaN) - results[0].cpuUs;
  printTable(
    [`Proxy with ${client}, ${flags.mode}`, 'CPU µs a request', 'Added µs', 'RSS MB', 'Heap MB'],
    results.map(({ name, cpuUs, rssMb, heapMb }) => [
      name,
      cpuUs.toFixed(1),
      addedUs(name).toFixed(1),
      rssMb.toFixed(0),
      heapMb.toFixed(1),
    ]),
  );
  for (const [tracing, most] of Object.entries(TARGETS[client])) {
    const ratio = addedUs(`agent, ${tracing}`) / addedUs(`stock, ${tracing}`);
    target(
      `${client}, ${tracing}: adds ${ratio.toFixed(2)}× what stock adds, at most ${most}`,
      ratio <= most,
    );
  }
  console.log();
}

async function soak(client: string): Promise<void> {
  const turn = Number(flags.requests) / 10;
  const backend = await startBackend((url) => url.endsWith('00'));
  const service = await startService({ workload: client, turn }, agent('all traced'), backend);
  const heapsMb = [];
  while (heapsMb.length < 10) {
    await service.load(turn);
    heapsMb.push((await service.ask('heap')).heapUsed / 2 ** 20);
  }
  await service.stop();
  printTable(
    [`Requests with ${client}`, 'Heap MB after collection'],
    heapsMb.map((heapMb, index) => [(index + 1) * turn, heapMb.toFixed(1)]),
  );
  const growthMb = median(heapsMb.slice(-3)) - median(heapsMb.slice(0, 3));
  target(`${client}: the heap grew ${growthMb.toFixed(1)} MB, at most 2`, growthMb <= 2);
}

printMachine();
if (flags['start-up']) measureStartUp();
else
  for (const client of flags.client ? [flags.client] : Object.keys(TARGETS))
    await (flags.soak ? soak : compare)(client);
