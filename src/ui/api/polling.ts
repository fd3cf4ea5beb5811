// Polls the collector. The last good answer stays on show through a failure, since it is the reader's only evidence.
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { type Problem, request } from './request.js';

const POLL_MS = 1000;
const HIDDEN_TAB_SLOWDOWN = 10;
const ANSWERS_KEPT = 50;

interface Polled<Answer> {
  answer?: Answer;
  answeredAtMs?: number;
  problem?: Problem;
}

/** The last answer at each path, oldest first, so that Back draws at once and works with the collector down. */
const lastAnswers = new Map<string, Polled<unknown>>();
/** The polls of the current view whose last request failed. */
const failing = new Map<object, Polled<unknown>>();
const events = new EventTarget();
let refreshes = 0;

/** Has every poll ask again now. */
export function refresh(): void {
  refreshes++;
  events.dispatchEvent(new Event('refresh'));
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => {
    const resume = () => {
      clearTimeout(timer);
      events.removeEventListener('refresh', resume);
      resolve();
    };
    const timer = setTimeout(resume, document.hidden ? ms * HIDDEN_TAB_SLOWDOWN : ms);
    events.addEventListener('refresh', resume);
  });
}

/**
 * Caches an answer for `path`. An incident's view caches its example trace here, so that the trace's own view still
 * opens if the collector goes down.
 */
export function keepAnswer(path: string, polled: Polled<unknown>): void {
  lastAnswers.delete(path);
  lastAnswers.set(path, polled);
  for (const oldest of [...lastAnswers.keys()].slice(0, -ANSWERS_KEPT)) lastAnswers.delete(oldest);
}

async function ask(path: string, last: Polled<unknown> | undefined): Promise<Polled<unknown>> {
  const { answer, problem } = await request(path);
  if (problem) return { ...last, problem };
  const polled = { answer, answeredAtMs: Date.now() };
  keepAnswer(path, polled);
  return polled;
}

/** Keeps `failing` up to date for one poll. With no `polled`, the poll has ended. */
function report(poll: object, polled?: Polled<unknown>): void {
  // A 404 with no earlier answer leaves nothing stale on screen. The view says that there is no such thing.
  const isTrouble = polled?.problem && (polled.problem.kind !== 'not-found' || polled.answer);
  if (isTrouble) failing.set(poll, polled);
  else if (!failing.delete(poll)) return;
  events.dispatchEvent(new Event('trouble'));
}

/** The latest answer at `path`. One request is in flight at most. */
export function usePolled<Answer>(path: string, everyMs = POLL_MS): Polled<Answer> {
  const [latest, setLatest] = useState<{ path: string; polled: Polled<unknown> }>();
  // A layout effect, so that the request does not wait for a frame to be painted.
  useLayoutEffect(() => {
    const poll = { active: true };
    (async () => {
      let polled = lastAnswers.get(path);
      while (poll.active) {
        const refreshesBefore = refreshes;
        polled = await ask(path, polled);
        if (!poll.active) return;
        setLatest({ path, polled });
        report(poll, polled);
        // Asking again would reopen the browser's sign-in prompt every second.
        if (polled.problem?.kind === 'unauthorized') return;
        // If `refresh` was called while this request was in flight, its answer may predate a change, so ask again
        // at once.
        if (refreshes === refreshesBefore) await pause(everyMs);
      }
    })();
    return () => {
      poll.active = false;
      report(poll);
    };
  }, [path, everyMs]);
  return (latest?.path === path ? latest.polled : (lastAnswers.get(path) ?? {})) as Polled<Answer>;
}

export interface Trouble extends Problem {
  /** When the oldest of the answers on show arrived. */
  asOfMs?: number;
}

const GRAVEST_FIRST: Problem['kind'][] = [
  'unauthorized',
  'forbidden',
  'disconnected',
  'refused',
  'not-found',
];

function currentTrouble(): Trouble | undefined {
  const polls = [...failing.values()];
  const [problem] = GRAVEST_FIRST.flatMap(
    (kind) => polls.find((poll) => poll.problem?.kind === kind)?.problem ?? [],
  );
  const times = polls.flatMap(({ answeredAtMs }) => answeredAtMs ?? []);
  return problem && { ...problem, asOfMs: times.length > 0 ? Math.min(...times) : undefined };
}

/** Why something on show is not live, if anything is not. */
export function useTrouble(): Trouble | undefined {
  const [trouble, setTrouble] = useState(currentTrouble);
  useEffect(() => {
    const update = () => setTrouble(currentTrouble());
    update();
    events.addEventListener('trouble', update);
    return () => events.removeEventListener('trouble', update);
  }, []);
  return trouble;
}
