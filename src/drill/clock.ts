import { setTimeout as sleep } from 'node:timers/promises';

/** Milliseconds since the epoch. It never steps back, and processes on one machine agree on it. */
export function nowMs(): number {
  return performance.timeOrigin + performance.now();
}

/** Resolves at that time, or as soon as the signal aborts. */
export async function sleepUntil(atMs: number, signal?: AbortSignal): Promise<void> {
  // A timer may fire a fraction of a millisecond early.
  for (let leftMs = atMs - nowMs(); leftMs > 0 && !signal?.aborted; leftMs = atMs - nowMs())
    await sleep(leftMs, null, { signal }).catch(() => {});
}
