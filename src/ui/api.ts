// Polls the collector. The last good answer stays on show through a failure, since it is the reader's only evidence.
import { useEffect, useState } from 'preact/hooks';
import type { StatusAnswer } from '../collector/api-types.js';

const POLL_MS = 1000;
const TIMEOUT_MS = 8000;

export type Status = StatusAnswer['status'];

export type Problem = 'disconnected' | 'unauthorized' | 'not-found';

interface Polled<Answer> {
  answer?: Answer;
  problem?: Problem;
}

async function ask<Answer>(path: string): Promise<Polled<Answer>> {
  try {
    // Built from the origin because fetch refuses a relative URL when the page's own holds credentials.
    const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
    const response = await fetch(url, { cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return { answer: await response.json() };
    if (response.status === 401) return { problem: 'unauthorized' };
    return { problem: response.status === 404 ? 'not-found' : 'disconnected' };
  } catch {
    return { problem: 'disconnected' };
  }
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** The latest answer at `path`. One request is in flight at most, and a hidden tab asks a tenth as often. */
export function usePolled<Answer>(path: string, everyMs = POLL_MS): Polled<Answer> {
  const [polled, setPolled] = useState<Polled<Answer>>({});
  useEffect(() => {
    let active = true;
    (async () => {
      while (active) {
        const next = await ask<Answer>(path);
        if (!active) return;
        setPolled((last) => ({ answer: next.answer ?? last.answer, problem: next.problem }));
        // Asking again would reopen the browser's sign-in prompt every second.
        if (next.problem === 'unauthorized') return;
        await pause(everyMs);
        for (let skipped = 1; skipped < 10 && document.hidden; skipped++) await pause(everyMs);
      }
    })();
    return () => {
      active = false;
    };
  }, [path, everyMs]);
  return polled;
}
