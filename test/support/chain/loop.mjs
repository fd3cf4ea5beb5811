// A retry loop as applications write it by hand.
import { setTimeout as sleep } from 'node:timers/promises';
import { fetchOnce, WAITS_MS } from '../../../dist/drill/chain/clients.js';

export function withRetryLoop(attempt) {
  return async (url) => {
    for (const waitMs of WAITS_MS) {
      try {
        return await attempt(url);
      } catch {
        await sleep(waitMs);
      }
    }
    return attempt(url);
  };
}

export const client = withRetryLoop(fetchOnce);
