/** An estate's traffic as a collector would get it: sampled, batched, and now and then late or lost. */
import { seededRandom } from '../../dist/drill/random.js';
import { type Conditions, type PlayedSpan, Requests } from './requests.mts';
import type { Endpoint, Estate } from './topology.mts';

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
const CROWD = { attempts: 4, waitMs: 300, surge: 4 };
const LOOPS = { count: 40, everyMs: 500 };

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

  const { crowd } = conditions;
  const [fault] = conditions.faults;
  const isDuring = (atMs: number) => atMs >= fault.fromMs && atMs < fault.untilMs;
  const loopFailures = new Array(crowd === 'reconnecting' || crowd === 'checking' ? LOOPS.count : 0).fill(0);

  function report(spans: PlayedSpan[], nowMs: number): void {
    if (tail && !spans.some(isInteresting) && random() >= tail.others) return;
    const arrivals = spans.map(arrivalOf);
    const decidedMs = tail?.waitMs ? Math.min(...arrivals) + tail.waitMs : 0;
    for (const [index, span] of spans.entries()) {
      if (arrivals[index] === Infinity || random() < LOST_SPANS) continue;
      const atMs = Math.max(nowMs, decidedMs, arrivals[index]);
      if (!due.get(atMs)?.push(span)) due.set(atMs, [span]);
    }
  }

  /** Each try of an outside client is a trace of its own. Those of a surge come from different clients. */
  function playCrowd(endpoint: Endpoint, firstMs: number, nowMs: number): void {
    const newAddress = () => `10.${[0, 0, 0].map(() => Math.floor(random() * 256)).join('.')}`;
    const own = newAddress();
    const tries = crowd === 'retrying' ? CROWD.attempts : isDuring(firstMs) ? CROWD.surge : 1;
    for (let n = 0, atMs = firstMs; n < tries; n++) {
      const { spans, failed } = requests.play(endpoint, false, atMs);
      spans.at(-1).address = crowd === 'retrying' ? own : newAddress();
      atMs = spans.at(-1).endMs + CROWD.waitMs;
      report(spans, nowMs);
      if (crowd === 'retrying' && !failed) return;
    }
  }

  /** A socket connects again only while it is down. A health check goes on its schedule, and is never a retry. */
  function playLoops(nowMs: number): void {
    const [caller] = conditions.habits.keys();
    for (const [loop, failures] of loopFailures.entries()) {
      if ((nowMs + loop * STEP_MS) % LOOPS.everyMs !== 0) continue;
      if (crowd === 'reconnecting' && nowMs >= LOOPS.everyMs && failures === 0 && !isDuring(nowMs)) continue;
      const attempt = crowd === 'reconnecting' ? failures + 1 : 1;
      const { spans, failed } = requests.playLoop(caller, fault.service.endpoints[0], attempt, nowMs + loop);
      loopFailures[loop] = failed ? failures + 1 : 0;
      if (random() < kept) report(spans, nowMs);
    }
  }

  for (let nowMs = 0; nowMs <= durationMs; nowMs += STEP_MS) {
    while (nextMs < nowMs) {
      const { endpoint, isJob } = entryAt(estate, random());
      const isCrowd = crowd && endpoint.service === fault.service;
      if (isCrowd) playCrowd(endpoint, nextMs, nowMs);
      const spans = isCrowd ? null : requests.play(endpoint, isJob, nextMs).spans;
      const daily = 1 + 0.5 * Math.sin(2 * Math.PI * (nextMs / DAY_MS + dayPhase));
      nextMs -= (Math.log(1 - random()) * 1000) / (perSecond * kept * daily);
      if (spans) report(spans, nowMs);
    }
    if (loopFailures.length > 0) playLoops(nowMs);
    const spans = due.get(nowMs);
    if (due.delete(nowMs)) yield { atMs: nowMs, spans };
  }
}

function isInteresting({ result, startMs, endMs }: PlayedSpan): boolean {
  return (result !== 'ok' && result !== 'hidden') || endMs - startMs > SLOW_TRACE_MS;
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
