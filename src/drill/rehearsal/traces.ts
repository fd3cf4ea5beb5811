/** A collector for the length of one drill. It keeps nothing on disk and alerts nobody. */
import { hostOf } from '../addresses.js';
import { nowMs, sleepUntil } from '../clock.js';
import type { Traces } from './result.js';

/**
 * How long to wait for the agent's last export. A slower exporter has had the recovery phase to send the
 * fault's spans.
 */
const LAST_SPANS_MS = 1500;

export async function receiveTraces(listen: URL) {
  // Loaded here, so that a drill without `traces` starts without Fastify and SQLite.
  const { startCollector } = await import('../../collector/collector.js');
  const { settingsSchema } = await import('../../collector/settings.js');
  const collector = await startCollector({
    host: hostOf(listen),
    port: Number(listen.port),
    // With any lingerTime, the collector counts its buffered traces as it closes.
    settings: settingsSchema.parse({ lingerTime: '1ms' }),
    // The drill has already refused an address off loopback, unless --allow-remote was given.
    allowUnauthenticated: true,
  });
  return {
    url: collector.url,
    close: collector.close,
    /** Closes the collector, so that every trace is counted, and gives what it found. */
    async read(signal: AbortSignal): Promise<Traces> {
      await sleepUntil(nowMs() + LAST_SPANS_MS, signal);
      await collector.close();
      const { api } = collector;
      const { spansReceived, warnings } = api.status().status;
      const { chains } = api.chains();
      const { findings } = api.findings();
      return { spans: spansReceived, chains, findings, caveats: warnings };
    },
  };
}
