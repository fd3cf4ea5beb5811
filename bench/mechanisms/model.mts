/** A world of the trials with the policy called directly, which is thirty times as quick as loading the agent. */
import { VirtualClock } from '../../dist/drill/simulation/virtual-clock.js';
import { outcomeOfStatus } from '../../dist/policy/classification.js';
import { NETWORK_MS, ROUTES, surroundingsOf } from '../trials/surroundings.mjs';

const ERRORS = { refused: { kind: 'unreachable' }, reset: { kind: 'reset' } };

/** With no `policy`, there is no agent. */
export function model(world, policy) {
  const clock = new VirtualClock();
  const after = (delayMs, act) => clock.after(delayMs, act);
  const around = surroundingsOf(world, { after, now: () => clock.nowMs });
  const { hops } = world;
  const guards = new Map();
  // In the trials all instances share one process. In the lab, each hop has its own.
  const openCallers = hops.map(() => policy && new policy.OpenCallers());

  function guardOf(name) {
    const options = { clock: clock.forPolicy, random: Math.random, startedAtMs: 0 };
    if (!guards.has(name)) guards.set(name, new policy.Guard(policy.resolveSettings(), options));
    return guards.get(name);
  }

  /** Returns the function with which the client hangs up. */
  function send(serve, onAnswer) {
    let isOver = false;
    const exchange = {
      answer: (status, headers = {}) =>
        after(
          NETWORK_MS,
          () =>
            isOver || onAnswer(ERRORS[status] ?? outcomeOfStatus(status, (name) => headers[name], Date.now)),
        ),
    };
    after(NETWORK_MS, () => serve(exchange));
    return () => {
      isOver = true;
      after(NETWORK_MS, () => Object.assign(exchange, { isAbandoned: true }).onAbandoned?.());
    };
  }

  function retryLoop(hop, call, serve, luckKeys, done, attempt = 1) {
    let hangUp: (() => void) | undefined;
    const end = (outcome) => {
      clock.cancel(timeout);
      if (outcome.kind === 'success' || attempt === hop.attempts) return done(outcome.kind === 'success');
      const waitMs = around.backoffMs(hop, attempt, ...luckKeys) + (outcome.retryAfterMs ?? 0);
      after(waitMs, () => retryLoop(hop, call, serve, luckKeys, done, attempt + 1));
    };
    const answered = (outcome) => {
      call?.abandon(clock.nowMs);
      call?.end(outcome, clock.nowMs);
      end(outcome);
    };
    const timeout = after(hop.timeoutMs || Infinity, () => {
      hangUp?.();
      answered({ kind: 'timeout' });
    });
    const onRelease = ({ action }) => {
      if (action === 'send') hangUp = send(serve, answered);
      else if (action === 'deny') end(call.previous ?? { kind: 'error' });
    };
    onRelease(call?.ask(clock.nowMs, { onRelease }) ?? { action: 'send' });
  }

  function serveHop(depth, user, insideRetry, exchange) {
    const hop = hops[depth];
    const isLast = depth === hops.length - 1;
    const { instance, route } = around.place(user, depth);
    const caller =
      policy && new policy.Caller(openCallers[world.isSteady ? depth : 0], clock.nowMs, { insideRetry });
    exchange.onAbandoned = () => caller && Object.assign(caller, { leftAtMs: clock.nowMs }).close();
    const count = isLast ? world.calls : 1;
    const failed = [];
    let [begun, open] = [0, 0];

    function begin() {
      const index = begun++;
      const traits = () => ({ user, index, tenant: user % 8 });
      const request = { route: isLast ? ROUTES[route] : '', write: world.isWrite === true, traits };
      const call =
        policy && !hop.hasNoAgent
          ? new policy.Call(guardOf(`${depth} ${instance}`), request, caller, clock.nowMs)
          : undefined;
      const serve = (next) =>
        isLast
          ? around.serveDependency(route, user, index, next)
          : serveHop(depth + 1, user, call?.isExtra, next);
      open++;
      caller?.callBegan();
      retryLoop(hop, call, serve, [user, depth, index], (hasSucceeded) => {
        open--;
        if (hasSucceeded) caller?.callEnded();
        else failed.push(call);
        if (hasSucceeded && begun < count) begin();
        else if (open === 0 && (begun === count || !world.isParallel)) finish();
      });
    }

    function finish() {
      const isServed = failed.length === 0 || (isLast && world.isOptional === true);
      for (const call of failed) call?.guard.givenUp(call.request.route, isServed, clock.nowMs);
      const isFinal = failed.some((call) => call?.tellsCallersNotToRetry(clock.nowMs));
      caller?.close();
      exchange.answer(isServed ? 200 : 502, isFinal ? { 'x-should-retry': 'false' } : {});
    }

    do begin();
    while (world.isParallel && begun < count);
  }

  around.sendUsers((user, answered) => {
    const hangUp = send(
      (exchange) => serveHop(0, user, false, exchange),
      ({ kind }) => {
        clock.cancel(patience);
        answered(kind === 'success');
      },
    );
    const patience = after(world.patienceMs, hangUp);
  });
  clock.runUntil(around.lastsMs);
  return around.result();
}
