// A program that the agent runs as its host exits. It sends the batches on its standard input, and prints
// the cause if they do not arrive.
import { readFileSync, writeSync } from 'node:fs';
import { convertLegacyHttpOptions } from '@opentelemetry/otlp-exporter-base/node-http';
import { messageOf } from '../warn.js';
import { post } from './otlp-post.js';

const TIMEOUT_MS = 750;

async function main(): Promise<void> {
  const input = JSON.parse(readFileSync(0, 'utf8')) as {
    url: string;
    headers: Record<string, string>;
    bodies: string[];
  };
  const options = convertLegacyHttpOptions({}, 'TRACES', 'v1/traces', input.headers);
  const request = {
    url: input.url,
    headers: await options.headers(),
    agent: await options.agentFactory(new URL(input.url).protocol),
    timeoutMs: TIMEOUT_MS,
  };
  // The requests do not hold the process open by themselves.
  setInterval(() => {}, TIMEOUT_MS);
  const answers = await Promise.all(input.bodies.map((body) => post(request, Buffer.from(body, 'base64'))));
  const failed = answers.find((answer) => typeof answer !== 'number' || answer >= 300);
  if (failed) writeSync(1, typeof failed === 'number' ? `it answered ${failed}` : messageOf(failed));
  process.exit();
}

void main();
