/** Bytes per buffered span, and event-loop stalls, with the collector full and still under load. */
import { setTimeout as sleep } from 'node:timers/promises';
import { feed, httpSender } from './feed.mts';
import { Reel } from './reel.mts';
import { startMeasured } from './servers.mts';
import type { Shape } from './traffic.mts';

export async function measureFull(shape: Shape, spans: number) {
  // Against a collector with no room, so that memory set aside at the start counts too.
  const empty = await startMeasured({ settings: { limits: { spans: 1 } } });
  const emptyBytes = await empty.ask('liveBytes');
  await empty.stop();

  // Nothing settles by age, so the limit on spans is what binds.
  const server = await startMeasured({ settings: { settleTime: '1h', limits: { spans, holdTime: '1h' } } });
  const reel = new Reel(shape, 'protobuf');
  const sender = httpSender(server.url, reel);
  await feed(sender, reel, spans);

  await server.ask('watchStalls');
  let reading = true;
  const reader = (async () => {
    while (reading) {
      for (const name of ['edges', 'chains', 'findings', 'incidents']) await server.get(`/api/v1/${name}`);
      await Promise.all([server.metrics(), sleep(1000)]);
    }
  })();
  await feed(sender, reel, spans);
  reading = false;
  const stalls: { p999Ms: number; maxMs: number } = await server.ask('stalls');
  await reader;

  const buffered: number = (await server.status()).spansHeld;
  const bytesPerSpan = ((await server.ask('liveBytes')) - emptyBytes) / buffered;
  const peakBytes: number = await server.ask('peakResidentBytes');
  sender.close();
  await server.stop();
  return { buffered, bytesPerSpan, peakBytes, ...stalls };
}
