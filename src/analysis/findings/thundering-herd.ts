import { BEAT_MS } from '../evidence/timeline.js';
import { count, duration } from '../wording.js';
import type { EdgeRule } from './rule.js';

/** A wave is two beats that hold this many callers, and this many times what the beats on each side hold. */
const MIN_CALLERS = 20;
const MIN_CONTRAST = 5;
const MIN_WAVES = 2;
/** Waves that lie further apart are separate events. */
const MAX_PERIOD_MS = 60_000;

export const thunderingHerd: EdgeRule = {
  name: 'thundering-herd',
  judge({ timeline: { beats } }, { caller, callee }) {
    const pair = (beat: number) => (beats.get(beat)?.traces ?? 0) + (beats.get(beat + 1)?.traces ?? 0);
    const waves: number[] = [];
    for (const [beat, { traces }] of beats) {
      if (traces < MIN_CALLERS / 2) continue;
      const isCrest =
        traces > (beats.get(beat - 1)?.traces ?? 0) && traces >= (beats.get(beat + 1)?.traces ?? 0);
      const start = pair(beat - 1) > pair(beat) ? beat - 1 : beat;
      const around = Math.max(pair(start - 2), pair(start + 2));
      if (isCrest && pair(start) >= MIN_CALLERS && pair(start) >= around * MIN_CONTRAST) waves.push(start);
    }
    waves.sort((a, b) => a - b);
    const near = (a: number, b = Infinity) => Math.abs(a - b) * BEAT_MS <= MAX_PERIOD_MS;
    const repeated = waves.filter((wave, i) => near(wave, waves[i - 1]) || near(wave, waves[i + 1]));
    if (repeated.length < MIN_WAVES) return null;
    const largest = repeated.reduce((a, b) => (pair(b) > pair(a) ? b : a));
    return {
      severity: 'warning',
      message: `Retries from ${caller} reach ${callee} in synchronised waves.`,
      evidence: `${repeated.length} waves, the largest with retries from ${count(pair(largest))} requests within ${duration(2 * BEAT_MS)}, and few just before or after.`,
      fix: `In ${caller}, wait a random time between zero and the current delay, and add jitter to any Retry-After.`,
      exampleTraceId: (beats.get(largest) ?? beats.get(largest + 1))?.traceId ?? '',
    };
  },
};
