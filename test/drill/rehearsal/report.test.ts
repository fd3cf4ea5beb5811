import { describe, expect, it } from 'vitest';
import { parseDrill } from '../../../src/drill/rehearsal/drill-file.js';
import { nameDependency } from '../../../src/drill/rehearsal/name-dependency.js';
import { renderDrillReport } from '../../../src/drill/rehearsal/report.js';
import { summarise } from '../../../src/drill/rehearsal/result.js';

/** Ten users a second, after a baseline of 2 s. `attemptsAt` gives the attempts of a user who arrives then. */
function run({ faults, endMs, attemptsAt, unfinishedFromMs = endMs, traces = null, expectations = {} }) {
  const drill = parseDrill(
    JSON.stringify({
      users: { url: 'http://localhost:1/' },
      proxy: { listen: 'localhost:2', upstream: 'http://localhost:3' },
      baseline: '2s',
      expect: expectations,
      faults: faults.map((fault) => ({ kind: 'reset', ...fault })),
    }),
    'drill.json',
  );
  const startsMs = Array.from({ length: endMs / 100 }, (_, i) => i * 100);
  const attempts = startsMs.flatMap((startMs) =>
    Array.from({ length: attemptsAt(startMs) }, () => ({
      startMs,
      endMs: startMs,
      identity: String(startMs),
      outcome: attemptsAt(startMs) > 1 ? 'failed' : 'answered',
    })),
  );
  const users = startsMs
    .filter((startMs) => startMs < unfinishedFromMs)
    .map((startMs) => ({ startMs, durationMs: 5, ok: attemptsAt(startMs) === 1, outcome: '200' }));
  const result = summarise(
    'drill',
    drill,
    {
      startMs: 0,
      endMs,
      finishedMs: endMs,
      users,
      unfinishedMs: startsMs.slice(users.length),
      attempts,
      lagP99Ms: 1,
      interrupted: unfinishedFromMs < endMs,
    },
    traces,
  );
  return { ...result, page: renderDrillReport(result) };
}

describe("a drill's report", () => {
  it('counts users who were still waiting at an interruption, so that its figure agrees with its chart', () => {
    const { amplification, peakAmplification, page } = run({
      faults: [{ for: '60s' }],
      endMs: 6000,
      unfinishedFromMs: 4200,
      attemptsAt: (ms) => (ms < 2000 ? 1 : 15),
    });
    expect([amplification, peakAmplification]).toEqual([15, 15]);
    expect(page).toContain('these figures cover the first 6 s');
    expect(page).toContain('18 users had no answer yet');
  });

  it('finds a peak that comes after the fault, and says when it was', () => {
    const { page } = run({
      faults: [{ for: '2s' }],
      endMs: 8000,
      attemptsAt: (ms) => [1, 1, 2, 2, 9][Math.floor(ms / 1000)] ?? 1,
    });
    expect(page).toContain('9× in the worst second (at 4 s, after the fault)');
  });

  it('does not count the healthy time before and between faults as part of them', () => {
    const { amplification, phases, backoff } = run({
      faults: [
        { after: '2s', for: '3s' },
        { after: '9s', for: '3s' },
      ],
      endMs: 18_000,
      attemptsAt: (ms) => ((ms >= 4000 && ms < 7000) || (ms >= 11_000 && ms < 14_000) ? 4 : 1),
    });
    expect([amplification, phases.fault.success, backoff.afterMs]).toEqual([4, 0, null]);
  });

  it('gives each of two faults its own headline, since their average describes neither', () => {
    const { faults, expectations, page } = run({
      faults: [{ for: '3s' }, { after: '6s', for: '3s' }],
      endMs: 15_000,
      attemptsAt: (ms) => (ms >= 8000 && ms < 11_000 ? 9 : 1),
      expectations: { amplification: 6 },
    });
    expect(faults).toMatchObject([
      { amplification: 1, success: 1, recoveryMs: 0 },
      { amplification: 9, success: 0, recoveryMs: 0 },
    ]);
    expect([...page.matchAll(/class="value[^>]*>([^<]*×)/g)].map(([, figure]) => figure)).toEqual([
      '1×',
      '9×',
    ]);
    expect(page).toContain('1× the usual requests per user during fault 1, 9× during fault 2');
    expect(expectations).toMatchObject([
      { expected: 'amplification at most 6× over all faults', measured: '5×' },
    ]);
  });

  it('prints no short wait as nothing', () => {
    const { page } = run({ faults: [{ for: '2s' }], endMs: 6000, attemptsAt: (ms) => (ms < 2000 ? 1 : 2) });
    expect(page).toContain('from the first retry on: 0 ms.');
  });

  const tracesTo = (callee) => ({
    spans: 9,
    caveats: ['Some spans were lost.'],
    chains: [{ path: ['api', callee], hops: [{ caller: 'api', callee, maxAttempts: 3 }], worstCase: 3 }],
    findings: [
      {
        rule: 'no-backoff',
        severity: 'warning',
        caller: 'api',
        callee,
        message: `api retries ${callee}.`,
        evidence: 'The median wait is 0.4 ms.',
        fix: 'Set `delay`.',
        exampleTraceId: 'abc123',
      },
    ],
  });

  it("gives each finding's evidence and example, and what limits the traces", () => {
    const traces = tracesTo('db');
    const { page } = run({ faults: [{ for: '2s' }], endMs: 6000, attemptsAt: () => 1, traces });
    for (const text of [
      'The median wait is 0.4 ms.',
      'abc123',
      'Set <code>delay</code>.',
      'Some spans were lost.',
    ])
      expect(page).toContain(text);
  });

  it.each([
    ['127.0.0.1:1808', '127.0.0.1:1808', 'stock:80'],
    ['127.0.0.1:1808', 'localhost:1808', 'stock:80'],
    ['[::1]:1808', '[::1]:1808', 'stock:80'],
    ['0.0.0.0:1808', 'localhost:1808', 'stock:80'],
    ['127.0.0.1:1808', '127.0.0.1:18080', '127.0.0.1:18080'],
    ['127.0.0.1:5432', 'other-db:5432', 'other-db:5432'],
  ])('with the proxy on %s, calls %s %s', (proxy, callee, name) => {
    expect(nameDependency(tracesTo(callee), new URL(`tcp://${proxy}`), 'stock:80')).toEqual(tracesTo(name));
  });
});
