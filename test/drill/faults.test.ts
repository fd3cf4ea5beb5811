import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { FaultInjector } from '../../src/drill/faults.js';
import { seededRandom } from '../../src/drill/random.js';

function inject(faults, seed = 1) {
  const injector = new FaultInjector(seededRandom(seed));
  injector.set(faults);
  const fates = [];
  const send = (count = 1, path = '/') => {
    for (let i = 0; i < count; i++)
      injector.handle({
        path,
        hang() {},
        pass: () => void fates.push('pass'),
        refuse: (status) => fates.push(status),
        reset: () => fates.push('reset'),
      });
    return fates;
  };
  return { injector, fates, send };
}

describe('the fault injector', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());

  it('adds up the shares of failures, and repeats itself for one seed', () => {
    const faults = [
      { kind: 'status', status: 503, share: 0.3 },
      { kind: 'reset', share: 0.2 },
    ];
    const fates = inject(faults).send(10_000);
    expect(fates.filter((fate) => fate === 503).length / 10_000).toBeCloseTo(0.3, 1);
    expect(fates.filter((fate) => fate === 'pass').length / 10_000).toBeCloseTo(0.5, 1);
    expect(inject(faults).send(10_000)).toEqual(fates);
    expect(inject(faults, 2).send(10_000)).not.toEqual(fates);
  });

  it('spares other paths', () => {
    const { send } = inject([{ kind: 'status', status: 500, path: '/reports' }]);
    send(1, '/reports/7');
    expect(send(1, '/stock')).toEqual([500, 'pass']);
  });

  it('delays a request, but not past the end of the fault', () => {
    const { injector, fates, send } = inject([{ kind: 'latency', delayMs: 100 }]);
    send();
    vi.advanceTimersByTime(99);
    expect(send()).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(fates).toEqual(['pass']);
    injector.set([]);
    expect(fates).toEqual(['pass', 'pass']);
    expect(vi.getTimerCount()).toBe(0);
  });

  it('resets hung requests when the fault ends, and never delivers them late', () => {
    const { injector, fates, send } = inject([{ kind: 'hang' }]);
    expect(send(2)).toEqual([]);
    injector.set([]);
    expect(fates).toEqual(['reset', 'reset']);
  });

  it('refuses past a full queue, and keeps the queue when capacity changes', async () => {
    const capacity = (serviceMs) => [{ kind: 'capacity', workers: 1, serviceMs, queue: 2 }];
    const { injector, fates, send } = inject(capacity(700));
    expect(send(4)).toEqual([503]);
    injector.set(capacity(140));
    await vi.advanceTimersByTimeAsync(700 + 140);
    expect(fates).toEqual([503, 'pass', 'pass']);
    await vi.advanceTimersByTimeAsync(140);
    expect(fates).toHaveLength(4);
  });
});
