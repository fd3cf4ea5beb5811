// cockatiel's retry around its breaker: 50% of 20 requests in 10 s, probing after 5 s.
import { circuitBreaker, handleAll, IterableBackoff, retry, SamplingBreaker, wrap } from 'cockatiel';
import { fetchOnce, WAITS_MS } from '../../dist/drill/chain/clients.js';

const policy = wrap(
  // Its maxAttempts counts retries.
  retry(handleAll, { maxAttempts: WAITS_MS.length, backoff: new IterableBackoff(WAITS_MS) }),
  circuitBreaker(handleAll, {
    halfOpenAfter: 5000,
    breaker: new SamplingBreaker({ threshold: 0.5, duration: 10_000, minimumRps: 2 }),
  }),
);

export const client = (url) => policy.execute(() => fetchOnce(url));
