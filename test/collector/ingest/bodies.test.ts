import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Bodies } from '../../../src/collector/ingest/bodies.js';
import { limitsSection } from '../../../src/collector/limits.js';

const KIB = 1024;
let bodies: Bodies;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['performance', 'setTimeout', 'clearTimeout'] });
  bodies = new Bodies(limitsSection.parse({ requestBytes: '64KiB', inflightBytes: '100KiB' }));
});
afterEach(() => vi.useRealTimers());

function upload(bytes, declaredBytes = 0) {
  const stream = new PassThrough();
  const answer = bodies.read(stream, declaredBytes);
  if (bytes > 0) stream.write(Buffer.alloc(bytes));
  return { stream, answer, finish: () => stream.end() && answer };
}

it('takes a large export in place of many small uploads that trickle', async () => {
  const trickling = Array.from({ length: 99 }, () => upload(KIB));
  await nextTurn();
  vi.advanceTimersByTime(1500);
  for (const { stream } of trickling) stream.write('x');
  expect(await upload(60 * KIB, 60 * KIB).finish()).toMatchObject({ bytes: 60 * KIB });
  expect(await trickling[0].answer).toMatchObject({ kind: 'stalled' });
  expect(await trickling.at(-1).finish()).toMatchObject({ bytes: KIB + 1 });
});

it('takes a usual export in place of a larger upload that has only just stalled', async () => {
  const [large, smaller] = [upload(60 * KIB), upload(40 * KIB)];
  await nextTurn();
  expect(await upload(5 * KIB).finish()).toMatchObject({ bytes: 5 * KIB });
  expect(await large.answer).toMatchObject({ kind: 'shed' });
  expect(await smaller.finish()).toMatchObject({ bytes: 40 * KIB });
});

it('leaves a slow upload alone while there is room, whatever size another declares', async () => {
  const slow = upload(60 * KIB);
  await nextTurn();
  vi.advanceTimersByTime(20_000);
  upload(KIB, 64 * KIB);
  await nextTurn();
  expect(await slow.finish()).toMatchObject({ bytes: 60 * KIB });
});

it('bounds the number of uploads that send nothing', async () => {
  vi.useRealTimers();
  const silent = Array.from({ length: 4096 }, () => upload(0));
  const body = await upload(KIB).finish();
  expect(await silent[0].answer).toMatchObject({ kind: 'stalled' });
  for (const { stream } of silent) stream.destroy();
  bodies.release(body);
  expect(bodies.bufferedBytes).toBe(0);
});

it('gives up on an upload after its time', async () => {
  const { answer } = upload(KIB);
  await nextTurn();
  vi.advanceTimersByTime(30_000);
  expect((await answer).message).toContain('limits.uploadTime');
  expect(bodies.bufferedBytes).toBe(0);
});
