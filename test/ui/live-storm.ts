// A real collector that takes orders, and the chain of four services under real agents, with users arriving.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { nowMs } from '../../dist/drill/clock.js';
import { sendLoad, steadyOffsetsMs } from '../../dist/drill/load.js';
import { startChain } from '../support/chain.js';
import { launchCollector } from '../support/collector.js';

/** With a `+` and a `/`, as `openssl rand -base64` makes them. */
export const TOKEN = 'for+orders/only=';

/** Each service in `unlinked` sends spans, but does not connect for orders. */
export async function startLiveStorm({ unlinked = [], usersPerSecond = 2 } = {}) {
  const data = mkdtempSync(join(tmpdir(), 'stormgauge-storm-'));
  const collector = await launchCollector({
    data,
    env: { STORMGAUGE_CONTROL_TOKEN: TOKEN },
    settings: { settleTime: '4s' },
  });
  const chain = await startChain({
    agent: 'observe',
    client: pathToFileURL('test/ui/stock-client.mjs').href,
    collectorUrl: collector.url,
    warmUp: true,
    env: (service) => (unlinked.includes(service) ? {} : { STORMGAUGE_CONTROL_URL: collector.url }),
  });
  const users = new AbortController();
  const load = sendLoad({
    offsetsMs: steadyOffsetsMs(usersPerSecond, 600_000, () => 0),
    visit: (send) => send({ url: `${chain.services.gateway.url}/stock` }),
    timeoutMs: 10_000,
    startMs: nowMs(),
    signal: users.signal,
    onResult() {},
  });
  return {
    collector,
    /** From now on the db answers 503 to this share of requests. */
    fail: (share = 1) =>
      chain.services.db.order({ kind: 'faults', faults: [{ kind: 'status', status: 503, share }] }),
    async [Symbol.asyncDispose]() {
      users.abort();
      await load;
      await Promise.all([chain.stop(), collector.stop('SIGKILL')]);
      rmSync(data, { recursive: true });
    },
  };
}
