// The retry loop around opossum's breaker: 50% of 20 requests in 10 s, probing after 5 s.
import CircuitBreaker from 'opossum';
import { fetchOnce } from '../../dist/drill/chain/clients.js';
import { withRetryLoop } from '../../test/support/chain/loop.mjs';

const breaker = new CircuitBreaker(fetchOnce, {
  timeout: false,
  errorThresholdPercentage: 50,
  volumeThreshold: 20,
  rollingCountTimeout: 10_000,
  resetTimeout: 5000,
});

export const client = withRetryLoop((url) => breaker.fire(url));
