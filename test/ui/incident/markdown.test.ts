import { expect, it } from 'vitest';
import { toMarkdown } from '../../../src/ui/incident/markdown.js';

const LINK = 'http://127.0.0.1:1/#/incidents/a';
const START_MS = Date.UTC(2026, 0, 2, 3, 4, 5);

function incidentOn(name) {
  const hop = { caller: 'orders', callee: name, maxAttempts: 4, amplification: 4 };
  return {
    status: 'firing',
    kind: 'storm',
    severity: 'critical',
    rootCause: name,
    startedAtMs: START_MS,
    detectedAtMs: START_MS + 3000,
    stoppedAtMs: START_MS + 14_000,
    resolvedAtMs: START_MS + 95_000,
    summary: `${name} is failing.`,
    hops: [hop],
    callers: [hop],
    growth: null,
    amplification: 4,
    userFailureShare: 0.998,
    cutFirst: hop,
    advice: [`Restore ${name}.`],
    notes: [],
    timeline: [{ atMs: START_MS, text: `${name} began to fail.` }],
    exampleTraceId: '',
  };
}

it('writes the facts, path, advice and timeline, and leaves out what is empty', () => {
  expect(toMarkdown(incidentOn('stock-db'), LINK)).toBe(`# Retry storm on stock-db

stock-db is failing.

- **Severity:** critical
- **Root cause:** stock-db
- **Peak amplification:** 4×
- **Failing user requests, at peak:** 99.8%
- **Started:** 2026-01-02 03:04:05 UTC
- **Detected:** 2026-01-02 03:04:08 UTC, after 3 s
- **Stopped:** 2026-01-02 03:04:19 UTC, after 14 s
- **Resolved:** 2026-01-02 03:05:40 UTC
- **Cut first:** orders → stock-db
- **Incident:** <${LINK}>

## Path

| Edge | Up to | Amplification |
| --- | --: | --: |
| orders → stock-db | 4 attempts | 4× |

## What to do

1. Restore stock-db.

## Timeline

- 2026-01-02 03:04:05 UTC: stock-db began to fail.
`);
});

it.each([
  ['<!channel>', '&lt;!channel&gt;'],
  ['&lt;b&gt;', '&amp;lt;b&amp;gt;'],
  ['![x](https://a.test)', '!\\[x\\](https\\://a.test)'],
  ['www.a.test', 'www\\.a.test'],
  ['@everyone', '@&#8203;everyone'],
  ['a|b `c` *d*', 'a\\|b \\`c\\` \\*d\\*'],
  ['a\r\n# b\u001b\u202e', 'a \\# b'],
  ['- item', '\\- item'],
  ['1. item', '1\\. item'],
  ['127.0.0.1:5432', '127.0.0.1:5432'],
])('keeps a service named %j as text', (name, escaped) => {
  const markdown = toMarkdown(incidentOn(name), LINK);
  expect(markdown).toContain(`\n${escaped} is failing.\n`);
  expect(markdown).toContain(`| orders → ${escaped} |`);
  expect(markdown.split('\n')).toHaveLength(toMarkdown(incidentOn('db'), LINK).split('\n').length);
});

it('keeps the code in advice unless it holds a tag, and gives a resolved incident nothing to do', () => {
  const advice = ['Set `max_retries` to 1.', 'Restore `<!channel>`.'];
  expect(toMarkdown({ ...incidentOn('db'), status: 'resolved', advice }, LINK)).toContain(
    '## Advice\n\n1. Set `max_retries` to 1.\n2. Restore &lt;!channel&gt;.\n',
  );
});
