/**
 * How often the Protection view is wrong. Each world of the trials is played under `observe`, whose spans give the
 * verdict, and then under `protect`, which gives the outcome. Usage: npm run bench -- prediction [FIRST_SEED [COUNT]]
 */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Analysis } from '../dist/analysis/analysis.js';
import { ProtectionEvidence } from '../dist/collector/history/evidence.js';
import { protectionOver } from '../dist/collector/history/protection.js';
import { SILENT } from '../dist/collector/log.js';
import { Store } from '../dist/collector/store/store.js';
import { decodeOtlpProtobuf } from '../dist/traces/otlp/protobuf.js';
import { printTable } from './report.mts';
import { AGENT, playWorld } from './trials/play.mts';
import { FAULTS, worldOf } from './trials/worlds.mjs';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const [first = 1, count = 300] = process.argv.slice(2).map(Number);
/** The defaults harm too few worlds to test the verdict, so half the worlds get a policy that someone might write. */
const WRITTEN = [
  { budget: { type: 'token-bucket', tokens: 10, refillPerSecond: 1 } },
  { retry: { limit: 2 } },
  { budget: { type: 'token-bucket', tokens: 100, refillPerSecond: 10 } },
];
/** The most attempts a second that a world's retries could make. Larger worlds take minutes with every span kept. */
const MOST_ATTEMPTS = 300;
const folder = mkdtempSync(join(tmpdir(), 'stormgauge-prediction-'));

const play = (seed: number, env: Record<string, string>, preloads: string[] = []) =>
  playWorld(seed, [...preloads.flatMap((path) => ['-r', here(path)]), ...AGENT], env);

/** The verdict that matters most among the world's rows. */
function verdictOn(spansFile: string) {
  const evidence = new ProtectionEvidence(new Store(undefined, SILENT), 0);
  const analysis = new Analysis({
    offline: true,
    // A world gives each instance its own name for the next hop, such as `db-3`. A collector would see one name.
    onSettledTry: (settled) => evidence.addTry({ ...settled, callee: settled.callee.replace(/-\d+/, '') }),
  });
  analysis.ingest(decodeOtlpProtobuf(readFileSync(spansFile)).spans, 0);
  analysis.finish();
  evidence.advance(0);
  const kinds = protectionOver('hour', evidence.records.values(), 0).rows.map(({ verdict }) => verdict.kind);
  return (['costly', 'safe'] as const).find((kind) => kinds.includes(kind)) ?? 'none';
}

async function trial(seed: number) {
  const { rps, calls, hops } = worldOf(seed);
  if (hops.reduce((most, { attempts }) => most * attempts, rps * calls) > MOST_ATTEMPTS) return [];
  // Each round of seeds has every kind of fault once.
  const round = Math.floor(seed / Object.keys(FAULTS).length);
  const written = round % 2 === 1 ? WRITTEN[(round >> 1) % WRITTEN.length] : undefined;
  const [SPANS_FILE, STORMGAUGE_CONFIG] = [join(folder, `${seed}.pb`), join(folder, `${seed}.json`)];
  writeFileSync(STORMGAUGE_CONFIG, JSON.stringify({ defaults: written ?? {} }));
  const observed = await play(
    seed,
    {
      STORMGAUGE_MODE: 'observe',
      STORMGAUGE_CONFIG,
      SPANS_FILE,
      OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:9',
    },
    ['prediction/keep-spans.cjs'],
  );
  const verdict = verdictOn(SPANS_FILE);
  rmSync(SPANS_FILE);
  // A world that fails its users before the fault says nothing about the fault.
  if (observed.lostWhenHealthy > 0.01) return [];
  const guarded = await play(seed, {
    STORMGAUGE_MODE: 'protect',
    STORMGAUGE_CONFIG,
    OTEL_TRACES_EXPORTER: 'none',
  });
  // A user who is served without an optional dependency has lost its answer all the same.
  const extra = guarded.lost + guarded.degraded - observed.lost - observed.degraded;
  const points = (100 * extra) / Math.max(1, observed.exposed);
  return [
    { seed, policy: written ? 'Written' : 'Default', verdict, points, isHarmed: extra >= 3 && points > 2 },
  ];
}

const trials: Awaited<ReturnType<typeof trial>> = [];
try {
  for (let seed = first; seed < first + count; seed++) trials.push(...(await trial(seed)));
} finally {
  rmSync(folder, { recursive: true });
}

const WORDS = { safe: 'Safe', costly: 'Would cost users', none: 'Not yet tested, or too little traffic' };
printTable(
  ['Policy', 'Verdict under observe', 'Harmed under protect', 'Not harmed', 'Worst loss, in points'],
  ['Default', 'Written'].flatMap((policy) =>
    Object.entries(WORDS).map(([verdict, words]) => {
      const own = trials.filter((each) => each.policy === policy && each.verdict === verdict);
      const losses = own.filter(({ isHarmed }) => isHarmed).map(({ points }) => points);
      return [policy, words, losses.length, own.length - losses.length, Math.max(0, ...losses).toFixed(0)];
    }),
  ),
);
const seedsOf = (verdict: string, isHarmed: boolean) =>
  trials
    .flatMap((each) => (each.verdict === verdict && each.isHarmed === isHarmed ? [each.seed] : []))
    .join(', ') || 'none';
console.log(`Seeds called safe, and harmed: ${seedsOf('safe', true)}`);
console.log(`Seeds called costly, and not harmed: ${seedsOf('costly', false)}`);
