/** One dependency on a virtual clock, behind the real policy. */
import { VirtualClock } from '../../src/drill/simulation/virtual-clock.js';
import { Call } from '../../src/policy/call.js';
import { Caller, OpenCallers } from '../../src/policy/caller.js';
import { Guard } from '../../src/policy/guard.js';
import { resolveSettings } from '../../src/policy/settings.js';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** `answer(call)` gives each attempt's outcome and how long it takes. */
export function guarded(options, answer = () => ['error', 1], shared = {}) {
  const clock = new VirtualClock();
  const guard = new Guard(resolveSettings(options), {
    clock: clock.forPolicy,
    random: () => 0.5,
    startedAtMs: 0,
    ...shared,
  });
  const world = { clock, guard, answer, callers: new OpenCallers(), inFlight: 0, mostInFlight: 0, tries: [] };

  world.caller = (options = {}) => new Caller(world.callers, clock.nowMs, options);
  world.call = (request, caller) =>
    new Call(guard, { route: '', write: false, ...request }, caller, clock.nowMs);

  /** One try, which the application gives up after `timeoutMs`. Its `result` is an outcome's kind or a denial's reason. */
  world.ask = (call = world.call(), { timeoutMs = Infinity, onEnd } = {}) => {
    const tried = { call, askedAtMs: clock.nowMs, isFirst: call.attempts === 0, releases: 0 };
    world.tries.push(tried);
    const settle = (result, outcome) => {
      if (tried.result) return;
      Object.assign(tried, { result, endedAtMs: clock.nowMs });
      clock.cancel(timer);
      call.abandon(clock.nowMs);
      if (tried.sentAtMs !== undefined) world.inFlight--;
      if (outcome) call.end(outcome, clock.nowMs);
      onEnd?.(tried);
    };
    const timer = clock.after(timeoutMs, () => settle('timeout', { kind: 'timeout' }));
    const carryOut = ({ action, reason }) => {
      tried.isDenied = action === 'deny';
      if (action === 'deny') settle(reason);
      if (action !== 'send') return;
      const [ending, latencyMs] = world.answer(call);
      const outcome = typeof ending === 'string' ? { kind: ending } : ending;
      tried.sentAtMs = clock.nowMs;
      world.mostInFlight = Math.max(world.mostInFlight, ++world.inFlight);
      clock.after(latencyMs, () => settle(outcome.kind, outcome));
    };
    carryOut(call.ask(clock.nowMs, { onRelease: (verdict) => ++tried.releases && carryOut(verdict) }));
    return tried;
  };

  /** An application's retry loop. Gives the list of its tries, which grows as it runs. */
  world.loop = (call, { attempts = 4, waitMs = 100, timeoutMs } = {}) => {
    const tries = [];
    const next = ({ result }) => {
      if (result !== 'success' && tries.length < attempts) clock.after(waitMs, attempt);
    };
    const attempt = () => {
      tries.push(undefined);
      tries[tries.length - 1] = world.ask(call, { timeoutMs, onEnd: next });
    };
    attempt();
    return tries;
  };

  world.advance = (spanMs) => {
    clock.after(spanMs, () => {});
    clock.runUntil(clock.nowMs + spanMs);
  };
  /** Does something `count` times, `gapMs` apart, and gives the results. */
  world.every = (gapMs, count, act) =>
    times(count, (index) => {
      const result = act(index);
      world.advance(gapMs);
      return result;
    });
  return world;
}

export const sentOf = (tries) => tries.flat().filter(({ sentAtMs }) => sentAtMs !== undefined);
