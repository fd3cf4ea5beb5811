// A program that the agent runs as its host exits. It sends the batches on its standard input, and prints
// the cause if they do not arrive. Its host is waiting, so it loads as little as it can.
import { readFileSync, writeSync } from 'node:fs';
import { Agent } from 'node:http';
import type * as Otlp from '@opentelemetry/otlp-exporter-base/node-http';
import { messageOf } from '../warn.js';
import { post } from './otlp-post.js';

const TIMEOUT_MS = 1000;

export interface LastPost {
  readonly signal: string;
  readonly url: string;
  readonly headers: Record<string, string>;
  /** In base 64. */
  readonly bodies: string[];
}

/** Certificates are named by the OTEL_* variables. */
function tlsAgent(signal: string) {
  const { convertLegacyHttpOptions } = require('@opentelemetry/otlp-exporter-base/node-http') as typeof Otlp;
  return convertLegacyHttpOptions({}, signal.toUpperCase(), `v1/${signal}`, {}).agentFactory('https:');
}

async function main(): Promise<void> {
  const { signal, url, headers, bodies } = JSON.parse(readFileSync(0, 'utf8')) as LastPost;
  const agent = new URL(url).protocol === 'https:' ? await tlsAgent(signal) : new Agent();
  // The requests do not hold the process open by themselves.
  setInterval(() => {}, TIMEOUT_MS);
  const send = (body: string) =>
    post({ url, headers, agent, timeoutMs: TIMEOUT_MS }, Buffer.from(body, 'base64'));
  const failed = (await Promise.all(bodies.map(send))).find(
    (each) => typeof each !== 'number' || each >= 300,
  );
  if (failed) writeSync(1, typeof failed === 'number' ? `it answered ${failed}` : messageOf(failed));
  process.exit();
}

void main();
