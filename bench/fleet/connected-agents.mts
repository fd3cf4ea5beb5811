/** A real collector that ingests at a steady rate, with and without thousands of WebSockets. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { AgentToServer, fromFrame, ServerToAgent, toFrame } from '../../dist/conventions/control/opamp.js';
import { CONTROL, operatorOf } from '../../test/support/control.js';
import { httpSender } from '../collector/feed.mts';
import { BATCH_SPANS, Reel } from '../collector/reel.mts';
import { startMeasured } from '../collector/servers.mts';
import { Instance } from './instance.mts';

const SPANS_PER_SECOND = 10_000;
const SERVICES = 40;
const WARM_UP_MS = 5000;
/** Two rounds of heartbeats. */
const MEASURE_MS = 20_000;
const CONNECT_AT_ONCE = 100;
const GIVE_UP_MS = 30_000;

/** Each agent is of a service that the spans name, and calls ten dependencies, of which all share `cache`. */
async function connectAgent(url: string, index: number) {
  const tier = ['gateway', 'orders', 'inventory', 'db'][index % 4];
  const dependencies = ['cache', ...Array.from({ length: 9 }, (_, i) => `service-${i}.internal:8080`)];
  const agent = new Instance(`${tier}-${(index >> 2) % (SERVICES / 4)}`, 'protect', dependencies);
  const socket = new WebSocket(`${url}/v1/opamp`);
  const speak = () => {
    const message = agent.next(performance.now());
    if (message) socket.send(toFrame(AgentToServer, message));
  };
  socket.on('message', (frame: Buffer) => {
    const message = fromFrame(ServerToAgent, frame);
    agent.receive(message, performance.now());
    if (message.remoteConfig) speak();
  });
  await once(socket, 'open');
  speak();
  const heartbeats = setInterval(speak, 10_100);
  return () => {
    clearInterval(heartbeats);
    socket.terminate();
  };
}

export async function runConnectedAgents(count: number, storming: boolean) {
  const reel = new Reel({ services: SERVICES, storming }, 'protobuf');
  const collector = await startMeasured({ env: CONTROL });
  const operator = operatorOf(collector);
  const sender = httpSender(collector.url, reel);
  const disconnects: (() => void)[] = [];
  const batches = { sent: 0, accepted: 0 };
  const feeding = setInterval(
    async () => {
      batches.sent++;
      if (await sender.send(reel.next().bytes).catch(() => false)) batches.accepted++;
    },
    (1000 * BATCH_SPANS) / SPANS_PER_SECOND,
  );
  try {
    for (let first = 0; first < count; first += CONNECT_AT_ONCE) {
      const wave = Array.from({ length: Math.min(CONNECT_AT_ONCE, count - first) }, (_, i) => first + i);
      disconnects.push(...(await Promise.all(wave.map((index) => connectAgent(collector.url, index)))));
    }
    await sleep(WARM_UP_MS);
    const before = { cpuSeconds: await collector.ask('cpuSeconds'), atMs: performance.now(), ...batches };
    await sleep(MEASURE_MS);
    const cpuShare =
      (((await collector.ask('cpuSeconds')) - before.cpuSeconds) * 1000) / (performance.now() - before.atMs);
    const spansPerSecond =
      ((batches.accepted - before.accepted) * BATCH_SPANS * 1000) / (performance.now() - before.atMs);

    const cpuSeconds = await collector.ask('cpuSeconds');
    const givenAtMs = performance.now();
    let order = await operator.give({ dependency: 'cache' });
    while (order.instances.applied < count && performance.now() - givenAtMs < GIVE_UP_MS) {
      await sleep(50);
      order = await operator.order(order.id);
    }
    const appliedMs = performance.now() - givenAtMs;
    const orderCpuMs = ((await collector.ask('cpuSeconds')) - cpuSeconds) * 1000;
    const { outages } = await operator.get('fleet');
    clearInterval(feeding);
    await sleep(1000);
    return {
      ...order.instances,
      appliedMs,
      orderCpuMs,
      cpuShare,
      spansPerSecond,
      outages: outages.length,
      acceptedShare: batches.accepted / batches.sent,
      residentBytes: await collector.ask('peakResidentBytes'),
    };
  } finally {
    clearInterval(feeding);
    for (const disconnect of disconnects) disconnect();
    sender.close();
    await collector.stop();
  }
}
