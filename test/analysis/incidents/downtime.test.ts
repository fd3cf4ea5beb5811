// What an incident says after the collector has been down in mid-storm, and exporters send their backlog.
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/drill/random.js';
import { chainOf, START_MS } from '../../support/scenario-spans.js';
import { CHAIN, FAULT, watch } from './watch.js';

const DOWN = { fromMs: 22_000, untilMs: 34_000 };

/** Each service's backlog comes up to 8 s after the collector's return, and some of it is lost. */
function restarted({ untilMs, seed = 1, lost = 0.3, backAtMs = DOWN.untilMs }) {
  const scenario = {
    calls: chainOf(CHAIN, { attempts: 2 }),
    users: [{ at: 'gateway', perSecond: 5 }],
    faults: [{ at: 'db', kind: 'dead', fromMs: FAULT.fromMs, untilMs }],
    seed,
  };
  const random = seededRandom(seed);
  const backOf = Object.fromEntries(CHAIN.map((name) => [name, backAtMs + random() * 8000]));
  const keep = (exports) =>
    exports
      .filter(({ atMs }) => atMs > DOWN.fromMs && (atMs > backAtMs || random() >= lost))
      .map(({ span, atMs }) => ({ span, atMs: Math.max(atMs, backOf[span.resource.service]) }))
      .sort((a, b) => a.atMs - b.atMs);
  const unfinished = watch({ ...scenario, durationMs: DOWN.fromMs }).incidents;
  const durationMs = Math.max(untilMs, backAtMs) + 40_000;
  return watch({
    ...scenario,
    unfinished,
    keep,
    joinAtMs: backAtMs,
    durationMs,
    thresholds: { resolveAfter: '15s' },
  });
}

it.each([1, 2, 3, 4, 5, 6])('sends no second page, adds no note and draws no dip (%i)', (seed) => {
  const { alerts, incidents } = restarted({ untilMs: 70_000, seed });
  expect(alerts).toEqual(['resolved critical db']);
  const [{ notes, series, gaps, amplification, userFailureShare, stoppedAtMs }] = incidents;
  expect({ notes, amplification, userFailureShare }).toEqual({
    notes: [],
    amplification: 8,
    userFailureShare: 1,
  });
  expect(series.filter(({ atMs }) => atMs >= gaps[0].fromMs && atMs < gaps[0].toMs)).toEqual([]);
  expect(Math.abs(stoppedAtMs - START_MS - 70_000)).toBeLessThan(1500);
});

it('gives the duration as a floor when the fault ended unseen', () => {
  const [{ summary }] = restarted({ untilMs: 66_000, backAtMs: 80_000, lost: 1 }).incidents;
  expect(summary).toMatch(
    /^db has recovered, after failing for at least 1[456].* s \(it ended while the collector was down\)/,
  );
});

it('gives the whole duration where the backlog shows it', () => {
  const [{ startedAtMs, stoppedAtMs }] = restarted({ untilMs: 66_000, backAtMs: 80_000, lost: 0 }).incidents;
  expect(Math.abs(stoppedAtMs - startedAtMs - 60_000)).toBeLessThan(1500);
});
