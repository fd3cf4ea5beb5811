// docs/metrics.md, from the names in src/conventions.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_METRICS } from '../../src/conventions/agent-metrics.js';
import { ATTRIBUTE } from '../../src/conventions/attributes.js';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import type { Metric } from '../../src/conventions/metric.js';
import type { DenialReason, HoldOutcome, RefusalReason } from '../../src/conventions/reasons.js';
import { refuse } from '../../src/policy/inbound/refusal.js';

const DENIALS: Record<DenialReason, string> = {
  'retry-limit': 'The call has made as many attempts as `retry.limit` allows, from all sources.',
  'inside-retry': 'The inbound request is itself part of a retry, and `hold` is `off`.',
  'told-not-to-retry': 'The callee answered `x-should-retry: false`, or sent a negative gRPC pushback.',
  deadline: 'Too little of the deadline is left.',
  'caller-left': 'The caller of the inbound request hung up.',
  'breaker-open': "The route's failures have spent its credit, or a breaker that you set is open.",
  'budget-exhausted':
    'A budget that you set is empty, or a retry found no credit after a 429 or with `breaker: off`.',
  order: 'An [order](control.md) has stopped the retries to this dependency.',
  'fan-out-failing':
    'One request or job has made many attempts, and nearly all have failed, so its retries stop.',
  'concurrency-limit': 'The dependency is timing out, and has as many attempts in flight as it can answer.',
  'fleet-outage':
    'The collector has [found the dependency down](control.md#outages), so only first attempts go.',
};

const HOLD_OUTCOMES: Record<HoldOutcome, string> = {
  released: 'The try was sent after its wait.',
  denied: 'The wait ended in a denial.',
  abandoned: 'The application or its caller gave up first.',
  observed: 'Under `observe`: the try would have waited, and was sent at once.',
};

const REFUSALS: Record<RefusalReason, string> = {
  overloaded: 'The server is at its concurrency limit.',
  'deadline-passed': "The request's deadline passed before its work began.",
  'client-concurrency': 'This client has too many requests in flight.',
  'client-retries': "This client's retry bucket is empty.",
  'idempotency-in-flight': 'A request with the same idempotency key is still running.',
  'idempotency-unreplayable': 'The request was processed before, and its answer could not be kept.',
  'idempotency-client-unknown': 'An idempotency key came from a client that did not identify itself.',
  'idempotency-mismatch': 'The idempotency key was used with another method, URL or body.',
  'idempotency-key-invalid': 'The idempotency key is malformed, or missing where it is required.',
  'store-unavailable': 'Redis is down, so the key could not be checked and the handler did not run.',
};

const code = (text: string) => `\`${text}\``;

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), line(header.map(() => '---')), ...rows.map(line)].join('\n');
}

function metricTable(metrics: Record<string, Metric>): string {
  return table(
    ['Metric', 'Type', 'Labels', 'Meaning'],
    Object.values(metrics).map(({ name, type, labels, help, buckets }) => [
      code(name),
      type,
      labels.map(code).join(', '),
      buckets ? `${help} Buckets: ${buckets.join(', ')}.` : help,
    ]),
  );
}

/** Each attribute with the doc comment that stands above it in the source. */
function attributeTable(): string {
  const file = 'src/conventions/attributes.ts';
  const source = readFileSync(join(__dirname, '../..', file), 'utf8');
  const rows = Object.entries(ATTRIBUTE).map(([key, name]) => {
    const comment = new RegExp(`/\\*\\*((?:(?!\\*/)[^])*)\\*/\\s*${key}:`).exec(source)?.[1];
    if (!comment) throw new Error(`Give ${key} in ${file} a doc comment: the docs show it.`);
    return [code(name), comment.replace(/\s*\n\s*\*?\s*/g, ' ').trim()];
  });
  return table(['Attribute', 'Meaning'], rows);
}

function refusalTable(): string {
  const statusOf = (reason: string) => String(refuse(reason as RefusalReason, () => 0).status);
  return table(
    ['Reason', 'HTTP', 'Meaning'],
    Object.entries(REFUSALS).map(([reason, meaning]) => [code(reason), statusOf(reason), meaning]),
  );
}

function reasonTable(reasons: Record<string, string>, title = 'Reason'): string {
  return table(
    [title, 'Meaning'],
    Object.entries(reasons).map(([reason, meaning]) => [code(reason), meaning]),
  );
}

export function reference(): string {
  const { retries, calls, retryRatio, denied, held, refused } = AGENT_METRICS;
  const { edgeAttempts, edgeExtraAttempts } = COLLECTOR_METRICS;
  const byEdge = (metric: Metric) => `sum by (caller, callee) (rate(${metric.name}[1m]))`;
  return `<!-- Generated from src/conventions by \`npm run generate\`. Edit dashboards/src/reference.ts, not this file. -->

# Metrics and span attributes

- A **call** is one request that the application wants answered. Each time that it asks is a **try**.
- An **attempt** is a try that is sent, so a denied try is not an attempt.
- An **extra attempt** is a retry, or is made on behalf of a retry further up.
- An **edge** is a caller and a callee. Its **amplification** is its attempts, divided by those that are not extra.

## Agent metrics

Each agent serves these at \`/metrics\` on \`STORMGAUGE_METRICS_PORT\` (9465). They count every call, whatever
the trace sampling.

${metricTable(AGENT_METRICS)}

\`${retryRatio.name}\` describes one instance, and an average of ratios is wrong when instances carry
different loads. For a service, divide the counters:

\`\`\`promql
sum by (service, dependency) (rate(${retries.name}[1m]))
  / sum by (service, dependency) (rate(${calls.name}[1m]))
\`\`\`

## Collector metrics

The collector serves these at \`/metrics\` on its HTTP port (4318). The edge counters come from traces, trail them by
\`settleTime\`, and can be summed over collectors.

${metricTable(COLLECTOR_METRICS)}

Each edge's amplification is:

\`\`\`promql
${byEdge(edgeAttempts)}
  / (${byEdge(edgeAttempts)}
     - ${byEdge(edgeExtraAttempts)} > 0)
\`\`\`

## Denial reasons

Why a caller kept a try off the network: the \`reason\` label of \`${denied.name}\`, and the value of
\`${ATTRIBUTE.denied}\` and \`${ATTRIBUTE.wouldDeny}\`.

${reasonTable(DENIALS)}

## Hold outcomes

How a try's wait in the caller ended: the \`outcome\` label of \`${held.name}\`.

${reasonTable(HOLD_OUTCOMES, 'Outcome')}

## Refusal reasons

Why a server turned a request away: the \`reason\` label of \`${refused.name}\`, and the value of
\`${ATTRIBUTE.refused}\` and \`${ATTRIBUTE.wouldRefuse}\`.

${refusalTable()}

Over gRPC, a 429 is \`RESOURCE_EXHAUSTED\`, \`overloaded\` is \`UNAVAILABLE\`, and \`deadline-passed\` is \`DEADLINE_EXCEEDED\`.

## Span attributes

The agent writes these and the collector reads them. Traces without them are analysed too.

${attributeTable()}
`;
}
