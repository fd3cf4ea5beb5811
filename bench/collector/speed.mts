/** Spans per CPU-second: the server's user and system time on all threads, from the first byte until all is settled. */
import { feed, grpcSender, httpSender, type Sender } from './feed.mts';
import { startPeer } from './peer.mts';
import { type Format, Reel } from './reel.mts';
import { startFloor, startMeasured } from './servers.mts';
import type { Shape } from './traffic.mts';

export interface Case {
  shape: Shape;
  spans: number;
  format?: Format;
  transport?: 'http' | 'gzip' | 'grpc';
  batchSpans?: number;
}

const WARM_UP_SPANS = 100_000;
/** Spans are let go as they settle, after the default 10 s, so that the run need not wait a minute to count that cost. */
const SETTINGS = { limits: { holdTime: '10s' } };

/** One case sends at a time. The others meanwhile sit out their settling delay, which costs next to no CPU. */
let lastTurn: Promise<unknown> = Promise.resolve();
function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const turn = lastTurn.then(work);
  lastTurn = turn;
  return turn;
}

export async function collectorSpeed(test: Case): Promise<number> {
  const { shape, spans, format = 'protobuf', batchSpans } = test;
  const reel = await inTurn(async () => new Reel(shape, format, batchSpans));
  const server = await inTurn(() => startMeasured({ settings: SETTINGS }));
  const play = async (count: number) => {
    const sender = senderTo(server, reel, test);
    const cpuSeconds = await server.ask('cpuSeconds');
    const accepted = await feed(sender, reel, count).finally(sender.close);
    return { cpuSeconds, accepted };
  };
  // As for the peer, no pause follows the warm-up: an idle V8 drops its compiled code. So the cost of settling
  // the warm-up's spans is counted too.
  const { cpuSeconds, accepted } = await inTurn(() => play(WARM_UP_SPANS).then(() => play(spans)));
  await server.settled();
  const speed = accepted / ((await server.ask('cpuSeconds')) - cpuSeconds);

  const { chains } = await server.get('/api/v1/chains');
  await server.stop();
  const deepest = Math.max(...chains.map(({ amplification }) => amplification));
  if (shape.storming ? deepest !== 64 : !(deepest < 1.2))
    throw new Error(`The analysis found an amplification of ${deepest} in ${JSON.stringify(shape)}.`);
  return speed;
}

export const peerSpeed = (test: Case) => speedOf(startPeer, test);
export const floorSpeed = (test: Case) => speedOf(startFloor, test);

function speedOf(start: typeof startPeer | typeof startFloor, test: Case): Promise<number> {
  return inTurn(async () => {
    const reel = new Reel(test.shape, test.format ?? 'protobuf', test.batchSpans);
    const server = await start();
    const sender = senderTo(server, reel, test);
    await feed(sender, reel, WARM_UP_SPANS);
    const cpuSeconds = await server.cpuSeconds();
    const accepted = await feed(sender, reel, test.spans);
    const speed = accepted / ((await server.cpuSeconds()) - cpuSeconds);
    sender.close();
    server.stop();
    return speed;
  });
}

function senderTo(server: { url: string; grpcPort: number }, reel: Reel, { transport }: Case): Sender {
  return transport === 'grpc'
    ? grpcSender(server.grpcPort)
    : httpSender(server.url, reel, transport === 'gzip');
}
