/** Time and memory of `analyze` and `replay` on a large file of JSON Lines, and on smaller ones. `--megabytes N` */
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { printMachine, printTable, target } from './report.mts';

const { values } = parseArgs({ options: { megabytes: { type: 'string', default: '1000' } } });
const largeMb = Number(values.megabytes);
const FILE = 'traces.jsonl';
const COMMANDS = ['analyze', 'replay'];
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

function measure(folder: string, command: string, bytes: number) {
  const [file, probe, usageFile] = [FILE, 'probe.cjs', 'usage.json'].map((name) => join(folder, name));
  const save = `require('fs').writeFileSync(${JSON.stringify(usageFile)}, JSON.stringify(process.resourceUsage()))`;
  writeFileSync(probe, `process.on('exit', () => ${save});`);
  const cli = join(import.meta.dirname, '../dist/cli.js');
  const startMs = performance.now();
  const report = JSON.parse(
    `${execFileSync(process.execPath, ['-r', probe, cli, command, file, '--json'], { maxBuffer: 2 ** 30 })}`,
  );
  const seconds = (performance.now() - startMs) / 1000;
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(usageFile, 'utf8'));
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  return {
    command,
    megabytes: bytes / 1e6,
    spans: report.spans,
    seconds,
    cpuSeconds,
    peakMb: (maxRSS * 1024) / 1e6,
  };
}

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-files-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
process.on('SIGINT', () => process.exit(130));
printMachine();
const [tiny, small, large] = [1, largeMb / 10, largeMb].map((megabytes) => {
  const bytes = generate(join(folder, FILE), megabytes);
  const runs = COMMANDS.map((command) => measure(folder, command, bytes));
  rmSync(join(folder, FILE));
  return runs;
});
printTable(
  ['Command', 'File (MB)', 'Spans', 'Time (s)', 'CPU (s)', 'Peak memory (MB)'],
  [...tiny, ...small, ...large].map(({ command, megabytes, spans, seconds, cpuSeconds, peakMb }) => [
    command,
    megabytes.toFixed(0),
    spans.toLocaleString('en-US'),
    seconds.toFixed(1),
    cpuSeconds.toFixed(1),
    peakMb.toFixed(0),
  ]),
);
for (const [i, command] of COMMANDS.entries()) {
  const ratio = large[i].cpuSeconds / small[i].cpuSeconds;
  target(`${command}: ${largeMb} MB in under 1,000 MB of memory`, large[i].peakMb < 1000);
  target(
    `${command}: ten times the data in at most 12 times the CPU time (${ratio.toFixed(1)})`,
    ratio <= 12,
  );
}
