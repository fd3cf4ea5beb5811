// All of a world but its services: the dependency with its fault, the users, and the luck of each retry loop.
import { luck } from './worlds.mjs';

export const NETWORK_MS = 0.5;
export const ROUTES = ['stock', 'prices', 'reviews'];
const FAULT_AT_MS = 15_000;
const AFTER_MS = 30_000;
const DEAD_SOCKET_MS = 30_000;

export function surroundingsOf(world, { after, now }) {
  const { dependency, fault, calls } = world;
  const faultEndsMs = FAULT_AT_MS + world.seconds * 1000;
  const endMs = faultEndsMs + AFTER_MS;
  const state = (request) =>
    (now() >= FAULT_AT_MS &&
      fault.at({ s: (now() - FAULT_AT_MS) / 1000, on: now() < faultEndsMs, draw: 1, ...request })) ||
    {};

  // The dependency is a pool of workers behind a bounded queue. Its work takes a log-normal time.
  const queue = [];
  const seen = new Map();
  const limiter = { second: -1, count: 0 };
  const mostQueued = Math.ceil((dependency.workers * dependency.queueS * 1000) / dependency.latencyMs);
  let [busy, head, arrivals, served] = [0, 0, 0, 0];

  function work() {
    if (head === queue.length) return;
    const { stalled, workers = 1, slow = 1 } = state();
    while (!stalled && head < queue.length && busy < Math.max(1, Math.floor(dependency.workers * workers))) {
      const job = queue[head++];
      if (dependency.dropsAbandoned && job.exchange.isAbandoned) continue;
      busy++;
      after(job.ms * slow, () => {
        busy--;
        job.exchange.answer(200);
        work();
      });
    }
  }
  (function tick() {
    work();
    after(20, tick);
  })();

  function serveDependency(route, user, call, exchange) {
    if (now() >= FAULT_AT_MS && now() < faultEndsMs) arrivals++;
    const key = user * calls + call;
    const nth = (seen.get(key) ?? 0) + 1;
    seen.set(key, nth);
    const draw = (salt) => luck(world.seed, user, call, nth, salt);
    const { answer, limit } = state({ draw: draw(1), route, user });
    if (answer === 'lost') return void after(DEAD_SOCKET_MS, () => exchange.answer('reset'));
    if (answer) return exchange.answer(answer);
    if (limit) {
      const second = Math.floor(now() / 1000);
      if (second !== limiter.second) Object.assign(limiter, { second, count: 0 });
      if (++limiter.count > limit * world.rps * calls)
        return exchange.answer(429, fault.retryAfter ? { 'retry-after': '1' } : {});
    }
    if (queue.length - head >= mostQueued) return exchange.answer(503);
    const normal = Math.sqrt(-2 * Math.log(draw(2))) * Math.cos(2 * Math.PI * draw(3));
    queue.push({ exchange, ms: dependency.latencyMs * (world.isSteady ? 1 : Math.exp(0.4 * normal - 0.08)) });
    work();
  }

  /** Users wait for as long as their patience lasts, and do not try again. `ask` calls back if one is answered. */
  const users = [];
  function sendUsers(ask) {
    if (now() >= endMs) return;
    const id = users.length;
    const user = { atMs: now(), tookMs: world.patienceMs, isServed: false };
    users.push(user);
    ask(id, (isServed) => Object.assign(user, { isServed, tookMs: now() - user.atMs }));
    const gaps = world.isSteady ? 1 : -Math.log(luck(world.seed, id, 9));
    after((1000 * gaps) / world.rps / (state().users ?? 1), () => sendUsers(ask));
  }

  function result() {
    const between = (fromMs, untilMs) => users.filter(({ atMs }) => atMs >= fromMs && atMs < untilMs);
    const lost = (some) => some.filter(({ isServed }) => !isServed);
    const share = (some) => 1 - lost(some).length / Math.max(1, some.length);
    const during = between(FAULT_AT_MS, faultEndsMs);
    const waitsMs = during.map(({ tookMs }) => tookMs).sort((a, b) => a - b);
    return {
      lostWhenHealthy: 1 - share(between(0, FAULT_AT_MS - 5000)),
      lost: lost(users).length,
      exposed: between(FAULT_AT_MS, faultEndsMs + 5000).length,
      servedDuring: share(during),
      servedAtEnd: share(between(endMs - 10_000, endMs)),
      recoveryMs: Math.max(0, (lost(users).at(-1)?.atMs ?? 0) - faultEndsMs),
      load: arrivals / Math.max(1, during.length * calls),
      waitMs: waitsMs[Math.floor(0.9 * waitsMs.length)] ?? 0,
    };
  }

  return {
    serveDependency,
    sendUsers,
    result,
    lastsMs: endMs + world.patienceMs + 10,
    /** Which instance of a hop serves a user, and which route of the dependency it needs. */
    place: (user, depth) => ({
      instance: Math.floor(luck(world.seed, user, depth, depth && ++served) * world.hops[depth].instances),
      route: world.isSteady ? 0 : Math.floor(3 * luck(world.seed, user, 7) ** 2),
    }),
    backoffMs(hop, attempt, ...keys) {
      const doubled = Math.min(hop.baseMs * 2 ** (attempt - 1), 10_000);
      if (hop.wait === 'jitter') return doubled * luck(world.seed, attempt, ...keys);
      return { none: 0, fixed: hop.baseMs, doubling: doubled }[hop.wait];
    },
  };
}
