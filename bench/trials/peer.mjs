// What a team might put under its retry loops in our place, chosen by PEER.
import { circuitBreaker, handleAll, SamplingBreaker } from 'cockatiel';

const send = globalThis.fetch;
const PEERS = {
  /** With Hystrix's settings. */
  cockatiel() {
    const breaker = circuitBreaker(
      handleAll.orWhenResult((response) => !response.ok),
      {
        halfOpenAfter: 5000,
        breaker: new SamplingBreaker({ threshold: 0.5, duration: 10_000, minimumRps: 2 }),
      },
    );
    return (url, init) => breaker.execute(() => send(url, init));
  },
  /** gRPC's retry throttling: 10 tokens, a tenth back for a success, and no retry below half. */
  budget() {
    const failed = new Set();
    let tokens = 10;
    return async (url, init) => {
      if (failed.has(url) && tokens <= 5) throw new Error('throttled');
      const result = await send(url, init).catch((error) => ({ error }));
      tokens = Math.max(0, Math.min(10, tokens + (result.ok ? 0.1 : -1)));
      if (!result.ok) failed.add(url);
      if (result.error) throw result.error;
      return result;
    };
  },
};

const byHost = new Map();
globalThis.fetch = (url, init) => {
  const host = url.split('/')[2];
  if (!byHost.has(host)) byHost.set(host, PEERS[process.env.PEER]());
  return byHost.get(host)(url, init);
};
