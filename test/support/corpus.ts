/** The recorded cases in test/corpus, with their truth. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';
import type { Span } from '../../src/traces/span.js';

const CORPUS = join(__dirname, '../corpus');

export interface Truth {
  description: string;
  retrySpanIds: string[];
  edges: { caller: string; callee: string; calls: number; attempts: number }[];
  findings: { rule: string; caller: string; callee: string }[];
  notFindings: { rule: string; caller: string; callee: string }[];
}

export const CORPUS_CASES = readdirSync(CORPUS, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);

export function corpusFile(name: string): string {
  return join(CORPUS, name, 'traces.otlp.jsonl.gz');
}

/** One OTLP/JSON request a line, in the order in which the SDKs sent them. */
export function corpusLines(name: string): string[] {
  return gunzipSync(readFileSync(corpusFile(name)))
    .toString()
    .trimEnd()
    .split('\n');
}

export function corpusBatches(name: string): Span[][] {
  return corpusLines(name).map((line) => decodeOtlpJson(line).spans);
}

export function corpusTruth(name: string): Truth {
  return JSON.parse(readFileSync(join(CORPUS, name, 'truth.json'), 'utf8'));
}
