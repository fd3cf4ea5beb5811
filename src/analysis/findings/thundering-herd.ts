import { formatCount, formatDuration } from '../../conventions/format.js';
import { SLOT_MS } from '../evidence/timeline.js';
import type { EdgeRule } from './rule.js';

/**
 * A wave is two adjacent slots with retries from at least `MIN_CALLERS` traces, and `MIN_CONTRAST` times as many as the
 * two slots on either side.
 */
const MIN_CALLERS = 20;
const MIN_CONTRAST = 5;
const MIN_WAVES = 2;
/** Waves that lie further apart are separate events. */
const MAX_PERIOD_MS = 60_000;

export const thunderingHerd: EdgeRule = {
  name: 'thundering-herd',
  title: 'Retries arrive in waves',
  edges: ['call'],
  settingToChange: 'backoff',
  isExample: ({ retry }) => retry !== null,
  judge({ timeline: { slots } }, { caller, callee }) {
    const pair = (slot: number) => (slots.get(slot)?.traces ?? 0) + (slots.get(slot + 1)?.traces ?? 0);
    const waves: number[] = [];
    for (const [slot, { traces }] of slots) {
      if (traces < MIN_CALLERS / 2) continue;
      const isCrest =
        traces > (slots.get(slot - 1)?.traces ?? 0) && traces >= (slots.get(slot + 1)?.traces ?? 0);
      const start = pair(slot - 1) > pair(slot) ? slot - 1 : slot;
      const around = Math.max(pair(start - 2), pair(start + 2));
      if (isCrest && pair(start) >= MIN_CALLERS && pair(start) >= around * MIN_CONTRAST) waves.push(start);
    }
    waves.sort((a, b) => a - b);
    const near = (a: number, b = Infinity) => Math.abs(a - b) * SLOT_MS <= MAX_PERIOD_MS;
    const repeated = waves.filter((wave, i) => near(wave, waves[i - 1]) || near(wave, waves[i + 1]));
    if (repeated.length < MIN_WAVES) return null;
    const largest = repeated.reduce((a, b) => (pair(b) > pair(a) ? b : a));
    return {
      severity: 'warning',
      size: repeated.reduce((sum, wave) => sum + pair(wave), 0),
      message: `Retries from ${caller} reach ${callee} in synchronised waves.`,
      evidence: `${repeated.length} waves, the largest with retries from ${formatCount(pair(largest))} requests within ${formatDuration(2 * SLOT_MS)}, and few just before or after.`,
      fix: `In ${caller}, wait a random time between zero and the current delay, and add jitter to any Retry-After.`,
    };
  },
};
