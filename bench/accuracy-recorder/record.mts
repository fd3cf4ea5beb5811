/**
 * Records corpus cases: `npx tsx bench/accuracy-recorder/record.mts [CASE...]`. Each service is a process of
 * its own under stock OpenTelemetry instrumentation, on loopback. It overwrites the case in test/corpus.
 */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { CASES } from './cases.mts';

const TRACES = 100;
const GAP_MS = 70;

async function start(name: string, role: 'caller' | 'callee', instance: number, ports: number[]) {
  const child = fork(join(import.meta.dirname, 'service.mts'), [
    JSON.stringify({ name, role, instance, ports }),
  ]);
  const [{ port }] = await once(child, 'message');
  const stop = async (): Promise<{ lines: string[]; attempts: [call: string, spanId: string][] }> => {
    child.send('stop');
    return (await once(child, 'message'))[0];
  };
  return { port: port as number, stop };
}

async function record(name: string) {
  const { description, caller, callee, instances = 1, findings, notFindings } = CASES[name];
  const callees = await Promise.all(
    Array.from({ length: instances }, (_, n) => start(name, 'callee', n + 1, [])),
  );
  const ports = callees.map(({ port }) => port);
  const front = await start(name, 'caller', 0, ports);
  const requests = [];
  for (let user = 0; user < TRACES; user++) {
    requests.push(
      fetch(`http://127.0.0.1:${front.port}/run?user=${user}`).then((response) => response.text()),
    );
    await sleep(user === 0 ? 500 : GAP_MS * 2 * Math.random());
  }
  await Promise.all(requests);
  const results = [await front.stop(), ...(await Promise.all(callees.map((service) => service.stop())))];

  const calls = new Set<string>();
  const attempts = results.flatMap((result) => result.attempts);
  const retrySpanIds = attempts
    .filter(([call]) => calls.has(call) || !calls.add(call))
    .map(([, spanId]) => spanId);
  const edge = { caller, callee: callee ?? `127.0.0.1:${ports[0]}` };
  const truth = {
    description,
    retrySpanIds,
    edges: [{ ...edge, calls: calls.size, attempts: attempts.length }],
    findings: findings.map((rule) => ({ rule, ...edge })),
    notFindings: notFindings.map((rule) => ({ rule, ...edge })),
  };
  const folder = join(import.meta.dirname, '../../test/corpus', name);
  mkdirSync(folder, { recursive: true });
  const lines = results.flatMap((result) => result.lines);
  writeFileSync(join(folder, 'traces.otlp.jsonl.gz'), gzipSync(`${lines.join('\n')}\n`, { level: 9 }));
  writeFileSync(join(folder, 'truth.json'), `${JSON.stringify(truth, null, 2)}\n`);
  console.log(`${name}: ${calls.size} calls, ${retrySpanIds.length} retries`);
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
const unknown = names.find((name) => !Object.hasOwn(CASES, name));
if (unknown) throw new Error(`There is no case ${unknown}. Choose from: ${Object.keys(CASES).join(', ')}`);
for (const name of names) await record(name);
