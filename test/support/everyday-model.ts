/** An everyday fault on a virtual clock: one application's loop, with or without the real state machine under it. */
import { seededRandom } from '../../src/drill/random.js';
import { VirtualClock } from '../../src/drill/simulation/virtual-clock.js';
import { Call } from '../../src/policy/call.js';
import { outcomeOfStatus } from '../../src/policy/classification.js';
import { Guard } from '../../src/policy/guard.js';
import { resolveSettings } from '../../src/policy/settings.js';
import { AFTER_SECONDS, HEALTHY_SECONDS, USER_PATIENCE_MS, waitMsOf } from './everyday-faults.js';

const KINDS = { reset: 'reset', refuse: 'unreachable' };

export function modelRun(fault, isProtected, seed) {
  const { perSecond, seconds, loop, latencyMs, retryAfter } = fault;
  const clock = new VirtualClock();
  const random = seededRandom(seed);
  const guard = new Guard(resolveSettings(), { clock: clock.forPolicy, random, startedAtMs: 0 });
  const answer = fault.answer();
  const faultAtMs = HEALTHY_SECONDS * 1000 + random() * 100;
  let arrivals = 0;
  let items = 0;

  function reach(reply) {
    const t = (clock.nowMs - faultAtMs) / 1000;
    const isFaulty = t >= 0 && t < seconds;
    if (isFaulty) arrivals++;
    const status = isFaulty ? answer(t, random()) : 200;
    const header = (name) => (name === 'retry-after' && status === 429 ? retryAfter?.toString() : undefined);
    if (status === 'hang') return;
    const outcome = KINDS[status] ? { kind: KINDS[status] } : outcomeOfStatus(status, header, Date.now);
    clock.after(latencyMs * (0.8 + random() * 0.4), () => reply(outcome));
  }

  function fetchItem(done) {
    const id = items++;
    const call =
      isProtected &&
      new Call(guard, { route: '/items/*', write: false, traits: () => ({ id }) }, undefined, clock.nowMs);
    const attempt = (number) => {
      let isOver = false;
      const end = (outcome) => {
        if (isOver) return;
        isOver = true;
        if (call) call.abandon(clock.nowMs);
        if (call) call.end(outcome, clock.nowMs);
        if (outcome.kind === 'success' || number === loop.attempts) done(outcome.kind === 'success');
        else
          clock.after(waitMsOf(loop, number, random()) + (outcome.retryAfterMs ?? 0), () =>
            attempt(number + 1),
          );
      };
      const onRelease = ({ action }) =>
        action === 'send' ? reach(end) : action === 'deny' && end({ kind: 'error' });
      clock.after(loop.timeoutMs, () => end({ kind: 'timeout' }));
      onRelease(call ? call.ask(clock.nowMs, { onRelease }) : { action: 'send' });
    };
    attempt(1);
  }

  const users = [];
  function user() {
    const result = { startMs: clock.nowMs, isServed: false };
    users.push(result);
    let toBegin = loop.items ?? 1;
    let toSucceed = toBegin;
    const work = () =>
      toBegin-- > 0 &&
      fetchItem((hasSucceeded) => {
        if (!hasSucceeded) return;
        result.isServed = --toSucceed === 0 && clock.nowMs - result.startMs < USER_PATIENCE_MS;
        work();
      });
    for (let worker = 0; worker < (loop.atOnce ?? 1); worker++) work();
  }

  const endMs = faultAtMs + seconds * 1000;
  for (let atMs = 100; atMs < endMs + AFTER_SECONDS * 1000; atMs += 1000 / perSecond) clock.after(atMs, user);
  clock.runUntil(endMs + 60_000);
  const during = users.filter(({ startMs }) => startMs >= faultAtMs && startMs < endMs);
  return {
    success: during.filter(({ isServed }) => isServed).length / during.length,
    load: arrivals / during.length / (loop.items ?? 1),
  };
}

/** The mean of several seeds. */
export function modelled(fault, isProtected, seeds) {
  const runs = Array.from({ length: seeds }, (_, seed) => modelRun(fault, isProtected, seed + 1));
  const mean = (key) => runs.reduce((sum, run) => sum + run[key], 0) / seeds;
  return { success: mean('success'), load: mean('load'), runs };
}
