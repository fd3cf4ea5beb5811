/** An estate's traffic as a collector would get it: sampled, batched, and now and then late or lost. */
import { seededRandom } from '../../dist/drill/random.js';
import { type Conditions, type PlayedSpan, Requests } from './requests.mts';
import type { Estate } from './topology.mts';

/** Requests a second over the whole estate, and the share of traces that head sampling keeps. */
export const SAMPLINGS = {
  full: { perSecond: 20, kept: 1 },
  '10%': { perSecond: 120, kept: 0.1 },
  '1%': { perSecond: 500, kept: 0.01 },
  tail: { perSecond: 40, kept: 1 },
};
export type Sampling = keyof typeof SAMPLINGS;

export interface Run {
  seed: number;
  estate: Estate;
  conditions: Conditions;
  sampling: Sampling;
  durationMs: number;
}

/** Times are from the start of the run. */
export interface Export {
  atMs: number;
  spans: PlayedSpan[];
}

const STEP_MS = 100;
const DAY_MS = 86_400_000;
const LOST_SPANS = 0.005;
const LOST_EXPORTS = 0.005;
const LATE_EXPORTS = 0.02;
const MAX_LATE_MS = 20_000;
const SLOW_TRACE_MS = 1000;

export function entryAt({ entries }: Estate, position: number): Estate['entries'][number] {
  let left = position;
  for (const entry of entries) {
    left -= entry.share;
    if (left < 0) return entry;
  }
  return entries[0];
}

export function* exportsOf({ seed, estate, conditions, sampling, durationMs }: Run): Generator<Export> {
  const random = seededRandom(seed ^ 0x5eed);
  const requests = new Requests(conditions, random);
  const { perSecond, kept } = SAMPLINGS[sampling];
  // Neither kind of sampler says what it has left out.
  const tail =
    sampling === 'tail' ? { others: [0.01, 0.05, 0.1][seed % 3], waitMs: [0, 5000][seed % 2] } : null;
  const dayPhase = random();
  const due = new Map<number, PlayedSpan[]>();
  let nextMs = 0;

  for (let nowMs = 0; nowMs <= durationMs; nowMs += STEP_MS) {
    while (nextMs < nowMs) {
      const { endpoint, isJob } = entryAt(estate, random());
      const { spans } = requests.play(endpoint, isJob, nextMs);
      const daily = 1 + 0.5 * Math.sin(2 * Math.PI * (nextMs / DAY_MS + dayPhase));
      nextMs -= (Math.log(1 - random()) * 1000) / (perSecond * kept * daily);
      if (tail && !spans.some(isInteresting) && random() >= tail.others) continue;
      const arrivals = spans.map(arrivalOf);
      const decidedMs = tail?.waitMs ? Math.min(...arrivals) + tail.waitMs : 0;
      for (const [index, span] of spans.entries()) {
        if (arrivals[index] === Infinity || random() < LOST_SPANS) continue;
        const atMs = Math.max(nowMs, decidedMs, arrivals[index]);
        if (!due.get(atMs)?.push(span)) due.set(atMs, [span]);
      }
    }
    const spans = due.get(nowMs);
    if (due.delete(nowMs)) yield { atMs: nowMs, spans };
  }
}

function isInteresting({ result, startMs, endMs }: PlayedSpan): boolean {
  return result !== 'ok' || endMs - startMs > SLOW_TRACE_MS;
}

/** All the spans of one export share its fate. A lost one arrives at infinity. */
function arrivalOf({ service, instance, endMs }: PlayedSpan): number {
  const { exportPhaseMs } = service.instances[instance];
  const sentMs = Math.ceil((endMs - exportPhaseMs) / service.exportMs) * service.exportMs + exportPhaseMs;
  const fate = seededRandom(sentMs + service.deployPhaseMs + instance)();
  if (fate < LOST_EXPORTS) return Infinity;
  return fate < LATE_EXPORTS
    ? sentMs + Math.round(((fate / LATE_EXPORTS) * MAX_LATE_MS) / STEP_MS) * STEP_MS
    : sentMs;
}
