/** Time and memory of `analyze` on a large file of JSON Lines, beside one a tenth of its size. `--megabytes N` */
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { printMachine, printTable, target } from './report.mts';

const { values } = parseArgs({ options: { megabytes: { type: 'string', default: '1000' } } });
const largeMb = Number(values.megabytes);
const CASES = ['axios-retry', 'timeouts', 'n-plus-one', 'three-tier-dead-leaf', 'pagination'];
const lines = CASES.flatMap((name) => {
  const file = new URL(`../test/corpus/${name}/traces.otlp.jsonl.gz`, import.meta.url);
  return gunzipSync(readFileSync(file)).toString().trimEnd().split('\n');
});

/** Repeats the recorded traffic, each time with new trace ids and a thousand seconds later. */
function generate(path: string, megabytes: number): number {
  let bytes = 0;
  for (let n = 0; bytes < megabytes * 1e6; n++) {
    const round = Math.floor(n / lines.length);
    const line = lines[n % lines.length]
      .replace(/"traceId":"\w{4}/g, `"traceId":"${round.toString(16).padStart(4, '0')}`)
      .replace(/(?<=UnixNano":")\d{7}/g, (kiloseconds) => `${Number(kiloseconds) + round}`);
    appendFileSync(path, `${line}\n`);
    bytes += line.length + 1;
  }
  return bytes;
}

function measure(folder: string, megabytes: number) {
  const [file, probe, usageFile] = ['traces.jsonl', 'probe.cjs', 'usage.json'].map((name) =>
    join(folder, name),
  );
  const bytes = generate(file, megabytes);
  const save = `require('fs').writeFileSync(${JSON.stringify(usageFile)}, JSON.stringify(process.resourceUsage()))`;
  writeFileSync(probe, `process.on('exit', () => ${save});`);
  const cli = join(import.meta.dirname, '../dist/cli.js');
  const startMs = performance.now();
  const report = JSON.parse(
    `${execFileSync(process.execPath, ['-r', probe, cli, 'analyze', file, '--json'])}`,
  );
  const seconds = (performance.now() - startMs) / 1000;
  rmSync(file);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(usageFile, 'utf8'));
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  return { megabytes: bytes / 1e6, spans: report.spans, seconds, cpuSeconds, peakMb: (maxRSS * 1024) / 1e6 };
}

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-files-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));
printMachine();
const [small, large] = [largeMb / 10, largeMb].map((megabytes) => measure(folder, megabytes));
printTable(
  ['File (MB)', 'Spans', 'Time (s)', 'CPU (s)', 'Peak memory (MB)'],
  [small, large].map(({ megabytes, spans, seconds, cpuSeconds, peakMb }) => [
    megabytes.toFixed(0),
    spans.toLocaleString('en-US'),
    seconds.toFixed(1),
    cpuSeconds.toFixed(1),
    peakMb.toFixed(0),
  ]),
);
const ratio = large.cpuSeconds / small.cpuSeconds;
target(`${largeMb} MB in under 1,000 MB of memory`, large.peakMb < 1000);
target(`ten times the data in at most 12 times the CPU time (${ratio.toFixed(1)})`, ratio <= 12);
