import { describe, expect, it } from 'vitest';
import { parseDrill } from '../../../src/drill/rehearsal/drill-file.js';
import { summarise } from '../../../src/drill/rehearsal/result.js';

/** Ten users a second: 2 s healthy, 4 s of fault, 4 s healthy. Each makes the attempts given for its phase. */
function resultOf(expectations, healthy, faulty) {
  const drill = parseDrill(
    JSON.stringify({
      users: { url: 'http://user:password@localhost:1/?key=secret' },
      proxy: { listen: 'localhost:2', upstream: 'tcp://localhost:3' },
      baseline: '2s',
      faults: [{ kind: 'reset', for: '4s' }],
      recovery: '4s',
      expect: expectations,
    }),
    'drill.json',
  );
  const users = Array.from({ length: 100 }, (_, i) => ({
    startMs: i * 100,
    durationMs: 50,
    ok: i < 20 || i >= 60,
  }));
  const attempts = users.flatMap(({ startMs, ok }) =>
    (ok ? healthy : faulty).map((kind) => ({
      startMs,
      endMs: startMs + 1,
      identity: '',
      outcome: ok ? 'answered' : 'failed',
      opensConnection: kind === 'connect',
    })),
  );
  const times = { startMs: 0, endMs: 10_000, finishedMs: 10_000 };
  return summarise('drill', drill, { ...times, users, attempts, lagP99Ms: 1, interrupted: false }, null);
}

describe("a drill's result", () => {
  it('does not take fan-out for amplification', () => {
    const three = ['query', 'query', 'query'];
    expect(resultOf({ amplification: 1 }, three, three)).toMatchObject({
      amplification: 1,
      verdict: 'passed',
    });
  });

  it('sees the retries of a client with no pool through its handshakes', () => {
    const result = resultOf(
      { amplification: 2 },
      ['connect', 'log in', 'query'],
      ['connect', 'connect', 'connect'],
    );
    expect(result).toMatchObject({ counted: 'connections', amplification: 3, verdict: 'failed' });
  });

  it('judges each expectation, and misses one that was not put to the test', () => {
    const wanted = { success: '1%', p99: '50ms', recovery: '0s', timesOut: true };
    const { expectations } = resultOf(wanted, ['query'], ['query']);
    expect(Object.fromEntries(expectations.map(({ key, met }) => [key, met]))).toEqual({
      success: false,
      p99: true,
      recovery: true,
      timesOut: false,
    });
  });

  it('claims no waits and no pass that it has no grounds for, and keeps no secret', () => {
    const result = resultOf({}, ['query'], ['query', 'query']);
    expect(result).toMatchObject({ waits: null, verdict: 'measured' });
    expect(JSON.stringify(result)).not.toMatch(/password|secret/);
  });
});
