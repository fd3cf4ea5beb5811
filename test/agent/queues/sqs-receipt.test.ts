// How long an SQS delivery lasts, on a fake clock.
import { afterAll, expect, it, vi } from 'vitest';

// The agent keeps the timers that it finds as it loads.
vi.useFakeTimers();
afterAll(() => vi.useRealTimers());
vi.mock('../../../src/agent/real-timers.js', () => ({ setTimeout, clearTimeout, setInterval }));
const { currentFrame, inFrame } = await import('../../../src/agent/frame.js');
const { Delivery } = await import('../../../src/agent/queues/delivery.js');
const { Receipt } = await import('../../../src/agent/queues/sqs/receipt.js');
const report = vi.spyOn(Delivery.prototype, 'report');

function receive(id, visibilityMs = undefined) {
  report.mockClear();
  const message = { MessageId: id, ReceiptHandle: `${id}${Math.random()}`, Body: 'text' };
  const receipt = new Receipt(message, { name: 'mail' }, 1, visibilityMs);
  receipt.watch();
  const { scope } = inFrame({}, () => message.Body && currentFrame());
  const failCall = () => {
    scope.callBegan();
    const call = { finish: () => scope.callEnded() };
    scope.keepFailures().add({ call, identity: 'GET', expiresAtMs: performance.now() + 20_000 });
  };
  return {
    receipt,
    scope,
    failCall,
    verdicts: () => report.mock.calls.map(([errorType]) => errorType ?? 'ok'),
  };
}

it('with no visibility timeout known, a long job keeps its scope and has no verdict until it is deleted', () => {
  const { receipt, scope, verdicts } = receive('long');
  vi.advanceTimersByTime(300_000);
  expect([scope.state, verdicts()]).toEqual(['open', []]);
  receipt.end();
  expect([scope.state, verdicts()]).toEqual(['finished', ['ok']]);
});

it('a job that stops after a failed call is reported long before its message comes back', () => {
  const { receipt, failCall, verdicts } = receive('left', 75_000);
  failCall();
  vi.advanceTimersByTime(14_000);
  expect(verdicts()).toEqual([]);
  vi.advanceTimersByTime(6000);
  expect(verdicts()[0]).toBe('not-deleted');
  receipt.end();
});

it('a job that outlasts its visibility timeout has failed, and keeps its scope', () => {
  const { receipt, scope, verdicts } = receive('slow', 2000);
  vi.advanceTimersByTime(2000);
  expect([scope.state, verdicts()]).toEqual(['open', ['not-deleted']]);
  receipt.end();
});

it('a message that is never deleted is forgotten, and is no success', () => {
  const { scope, verdicts } = receive('lost');
  vi.advanceTimersByTime(610_000);
  expect([scope.state, verdicts()]).toEqual(['finished', ['not-deleted']]);
});
