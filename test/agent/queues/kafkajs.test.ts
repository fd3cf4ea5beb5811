// kafkajs's own runner, with batches handed to it in place of a broker's. test/interop has the broker.
import { expect, it, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';

const APP = `
const Runner = require('kafkajs/src/consumer/runner.js');
const quiet = new Proxy({}, { get: (_, name) => (name === 'namespace' ? () => quiet : () => {}) });
let next = 0, step;
const consumerGroup = {
  groupId: 'g', sessionTimeout: 30000, rebalanceTimeout: 60000, lastRequest: Date.now(),
  connect: () => new Promise(() => {}), getNodeIds: () => [], resolveOffset: ({ offset }) => { next = Number(offset) + 1; },
};
const runner = new Runner({
  logger: quiet, consumerGroup, instrumentationEmitter: quiet, eachBatchAutoResolve: false, autoCommit: false, concurrency: 1,
  async eachBatch({ batch, resolveOffset }) {
    for (const { offset } of batch.messages.slice(0, step.resolves)) resolveOffset(offset);
    if (step.throws) throw new Error('down');
  },
});
runner.start();
(async () => {
  for (step of JSON.parse(process.env.STEPS)) {
    const messages = Array.from({ length: 50 }, (_, at) => ({ offset: String(next + at) }));
    const batch = { topic: 't', partition: 0, messages, firstOffset: () => '', lastOffset: () => messages.at(-1).offset };
    await runner.processEachBatch(batch).catch(() => {});
  }
})();`;

it('the rest of a batch is a redelivery only after a failure', async ({ onTestFinished }) => {
  const steps = [
    { delivery: 1, resolves: 10 },
    { delivery: 1, resolves: 0 },
    { delivery: 1, resolves: 10, throws: true },
    { delivery: 2, resolves: 0, throws: true },
    { delivery: 3, resolves: 10, throws: true },
    { delivery: 2, resolves: 10 },
    { delivery: 1, resolves: 10 },
  ];
  const sink = await startSpanSink();
  onTestFinished(sink.close);
  await launch({ files: { 'app.cjs': APP }, collector: sink.url, env: { STEPS: JSON.stringify(steps) } })
    .exited;
  const counted = () => sink.spans().map(({ attributes }) => attributes['stormgauge.delivery']);
  await vi.waitFor(() => expect(counted()).toEqual(steps.map(({ delivery }) => delivery)), PATIENCE);
});
