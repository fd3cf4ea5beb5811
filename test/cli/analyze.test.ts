import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, it } from 'vitest';
import { corpusFile } from '../support/corpus.js';
import { jaegerTrace, otlpTrace, protobufTrace, zipkinTrace } from '../support/trace-files.js';

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-analyze-'));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, content) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

function analyze(args, input = '') {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const command = [join(__dirname, '../../dist/cli.js'), 'analyze', ...args];
    const child = execFile(process.execPath, command, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    child.stdin.end(input);
  });
}

/** Its findings are fixed-backoff and no-jitter, on billing → ledger. */
const FAULTY = corpusFile('old-semconv');
const trace = JSON.stringify(otlpTrace());

describe.concurrent('stormgauge analyze', { timeout: 60_000 }, () => {
  it('draws a storm as a tree, with its findings, and exits 0', async () => {
    const { code, stdout } = await analyze([corpusFile('three-tier-dead-leaf')]);
    expect(stdout).toMatch(
      /gateway +\(worst case 64×\)\s+└─ orders +4×[^└]+└─ inventory +16×[^└]+└─ stock-db +64×/,
    );
    expect(stdout).toMatch(
      /retry-multiplication, gateway → stock-db\s+Problem .*Evidence .*Fix .*Trace +[\da-f]{32}/s,
    );
    expect(stdout).not.toContain('\x1b');
    expect(code).toBe(0);
  });

  it('reads a folder of mixed formats and standard input into one JSON report', async () => {
    file('mixed/a.txt', JSON.stringify(jaegerTrace(2)));
    file('mixed/deeper/b', gzipSync(protobufTrace(3)));
    file('mixed/c.json', JSON.stringify(zipkinTrace(4)));
    file('mixed/README.md', '# Exports');
    symlinkSync('..', join(folder, 'mixed/deeper/loop'));
    const input = `${trace}\n{"resourceLogs":[]}\n{"resourceSp`;
    const { code, stdout, stderr } = await analyze(
      [join(folder, 'mixed'), '-', '--json', '--explain'],
      input,
    );
    const report = JSON.parse(stdout);
    expect(report).toMatchObject({
      traces: 4,
      spans: 20,
      skippedRecords: 1,
      edges: [{ caller: 'shop', callee: 'stock', calls: 4, attempts: 8, amplification: 2 }],
      chains: [{ path: ['shop', 'stock'], amplification: 2, worstCase: 2 }],
    });
    expect(report.retries).toMatchObject(Array(4).fill({ spanId: '00000000000000b2', attempt: 2 }));
    expect(stdout).not.toContain('hunter2');
    expect(stderr).toMatch(
      /standard input: it is cut off in line 3.*README\.md.*1 record of metrics or logs/s,
    );
    expect(code).toBe(0);
  });

  it('says what it checked when there are no findings, and keeps names as text in Markdown', async () => {
    const input = trace.replaceAll('"shop"', '"<b>|@all[x](www.y)\\u001b"');
    const { code, stdout } = await analyze(['--markdown', '--fail-on', 'info'], input);
    expect(stdout).toMatch(/No findings.*Checked 1 edge in 1 trace against \d+ rules/s);
    expect(stdout).toContain('| &lt;b&gt;\\|@&#8203;all\\[x\\](www\\.y)\ufffd → stock |');
    expect(code).toBe(0);
  });

  it.each([
    ['info', 1],
    ['No-Jitter', 1],
    ['critical,no-backoff', 0],
  ])('with --fail-on %s exits %i', async (condition, code) => {
    expect((await analyze([FAULTY, '--fail-on', condition])).code).toBe(code);
  });

  it("lets accepted findings pass, from the collector's file, and points out an entry that matches nothing", async () => {
    const config = file(
      'accepted.yaml',
      `settleTime: 5s
accepted:
  - { rule: no-jitter, caller: billing, reason: It is the only caller. }
  - { rule: fixed-backoff, callee: other, reason: Gone. }`,
    );
    const { code, stdout, stderr } = await analyze([
      FAULTY,
      '--config',
      config,
      '--fail-on',
      'no-jitter',
      '--json',
    ]);
    const { findings, accepted } = JSON.parse(stdout);
    expect(accepted).toMatchObject([{ rule: 'no-jitter', reason: 'It is the only caller.' }]);
    expect(findings.map(({ rule }) => rule)).toContain('fixed-backoff');
    expect(stderr).toContain('fixed-backoff (any caller → other) matches nothing');
    expect(code).toBe(0);
  });

  it.each([
    [[join(folder, 'absent.json')], /absent\.json: no such file/],
    [[FAULTY, file('empty.json', '')], /empty\.json: it is empty/],
    [
      [dirname(file('damaged/a.jsonl', `${trace}\n{oops}\n${trace}`))],
      /a\.jsonl: line 2: invalid JSON at column 2/,
    ],
    [[dirname(file('other/notes.txt', 'hello'))], /other: no traces here/],
    [[FAULTY, '--fail-on', 'bad'], /Give a severity/],
    [[FAULTY, '--config', file('bare.yaml', 'accepted:\n  - rule: no-jitter')], /bare\.yaml:2: .*reason/],
  ])('exits 2 with one message in case %#', async (args, message) => {
    const { code, stdout, stderr } = await analyze(args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/\n\s+at /);
  });
});
