/** Hands a run to something outside the benchmark: a file for `stormgauge replay`, or a running collector. */
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { otlpOf } from './spans.mts';
import { exportsOf, type Run } from './traffic.mts';

export async function writeRun(run: Run, path: string, epochMs: number): Promise<void> {
  await pipeline(function* () {
    for (const { atMs, spans } of exportsOf(run))
      yield `${JSON.stringify({ receivedAtMs: epochMs + atMs, ...otlpOf(spans, epochMs) })}\n`;
  }, createWriteStream(path));
}

/** In real time, until the run ends or the signal is aborted. */
export async function sendRun(run: Run, collectorUrl: string, signal?: AbortSignal): Promise<void> {
  const epochMs = Date.now();
  for (const { atMs, spans } of exportsOf(run)) {
    await sleep(Math.max(0, epochMs + atMs - Date.now()));
    if (signal?.aborted) return;
    const answer = await fetch(new URL('v1/traces', collectorUrl.replace(/\/*$/, '/')), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(otlpOf(spans, epochMs)),
    });
    const text = await answer.text();
    if (!answer.ok) throw new Error(`The collector answered ${answer.status}: ${text}`);
  }
}
