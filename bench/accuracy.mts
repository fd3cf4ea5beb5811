/** Scores the analysis on every case in test/corpus, beside the plain rule "sibling spans with one name". */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { Analysis } from '../dist/analysis/analysis.js';
import { decodeOtlpJson } from '../dist/traces/otlp/json.js';
import { printTable, target } from './report.mts';

interface Claim {
  rule: string;
  caller: string;
  callee: string;
}

interface Truth {
  retrySpanIds: string[];
  edges: { caller: string; callee: string; calls: number; attempts: number }[];
  findings: Claim[];
  notFindings: Claim[];
}

const CORPUS = process.argv[2] ?? fileURLToPath(new URL('../test/corpus', import.meta.url));
/** Only timing tells its retries from a loop's next item, and a random wait can be as short as the loop's gap. */
const BY_TIMING_ALONE = 'aws-sdk-loop';
const CLIENT = 3;

function score(found: string[], truth: string[]) {
  const wanted = new Set(truth);
  const right = found.filter((id) => wanted.has(id)).length;
  return {
    precision: found.length === 0 ? 1 : right / found.length,
    recall: truth.length === 0 ? 1 : right / truth.length,
  };
}

/** Every client span but the first of each name under one parent. */
function namesakes(lines: string[]): string[] {
  const spans = lines
    .flatMap((line) => JSON.parse(line).resourceSpans)
    .flatMap((resource) => resource.scopeSpans)
    .flatMap((scope) => scope.spans)
    .filter((span) => span.kind === CLIENT)
    .sort((a, b) => Number(BigInt(a.startTimeUnixNano) - BigInt(b.startTimeUnixNano)));
  const seen = new Set<string>();
  return spans
    .filter((span) => seen.size === seen.add(`${span.traceId} ${span.parentSpanId} ${span.name}`).size)
    .map((span) => span.spanId);
}

function scoreCase(name: string) {
  const truth: Truth = JSON.parse(readFileSync(join(CORPUS, name, 'truth.json'), 'utf8'));
  const lines = gunzipSync(readFileSync(join(CORPUS, name, 'traces.otlp.jsonl.gz')))
    .toString()
    .trim()
    .split('\n');
  const analysis = new Analysis({ offline: true, explain: true });
  for (const line of lines) analysis.ingest(decodeOtlpJson(line).spans, 0);
  analysis.finish();

  const edgeText = (edges: Truth['edges']) =>
    edges
      .map((edge) => `${edge.caller} → ${edge.callee} ${edge.calls}/${edge.attempts}`)
      .sort()
      .join(', ');
  const claimText = ({ rule, caller, callee }: Claim) => `${rule} ${caller} → ${callee}`;
  const raised = new Set(analysis.findings().map(claimText));
  const [edges, trueEdges] = [
    edgeText(analysis.edges().filter(({ kind }) => kind === 'call')),
    edgeText(truth.edges),
  ];
  return {
    name,
    truth,
    ours: score(
      analysis.retries().map((retry) => retry.spanId),
      truth.retrySpanIds,
    ),
    plain: score(namesakes(lines), truth.retrySpanIds),
    edgeFault: edges === trueEdges ? '' : `calls/attempts are ${edges}, not ${trueEdges}`,
    missed: truth.findings.map(claimText).filter((claim) => !raised.has(claim)),
    wrong: truth.notFindings.map(claimText).filter((claim) => raised.has(claim)),
  };
}

const cases = readdirSync(CORPUS, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => scoreCase(entry.name));

printTable(
  [
    'Case',
    'Retries',
    'Precision',
    'Recall',
    'Edges',
    'Findings',
    'False findings',
    'Plain precision',
    'Plain recall',
  ],
  cases.map(({ name, truth, ours, plain, edgeFault, missed, wrong }) => [
    name,
    truth.retrySpanIds.length,
    ours.precision.toFixed(3),
    ours.recall.toFixed(3),
    edgeFault ? 'differ' : 'match',
    `${truth.findings.length - missed.length} of ${truth.findings.length}`,
    wrong.length,
    plain.precision.toFixed(3),
    plain.recall.toFixed(3),
  ]),
);

for (const { name, edgeFault, missed, wrong } of cases)
  for (const fault of [
    edgeFault,
    ...missed.map((claim) => `missed ${claim}`),
    ...wrong.map((claim) => `raised ${claim}`),
  ])
    if (fault) console.log(`${name}: ${fault}`);

target(
  'precision of 0.99 and recall of 0.98 on each case',
  cases.every(({ ours }) => ours.precision >= 0.99 && ours.recall >= 0.98),
);
target(
  `edges match on each case but ${BY_TIMING_ALONE}`,
  cases.every(({ name, edgeFault }) => !edgeFault || name === BY_TIMING_ALONE),
);
target(
  'every true finding is raised',
  cases.every(({ missed }) => missed.length === 0),
);
target(
  'no false finding is raised',
  cases.every(({ wrong }) => wrong.length === 0),
);
