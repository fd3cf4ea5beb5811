// Plays a scenario on paper, and returns the spans that stock instrumentation would export, with when they would arrive.
import { seededRandom } from '../../src/drill/random.js';
import { PLAIN_SPAN } from './plain-span.js';

export const START_MS = Date.UTC(2026, 0, 1);
const USER_PATIENCE_MS = 3000;

/** Each service calls the next from its own retry loop. */
export function chainOf(names, call = {}) {
  return names.slice(1).map((to, index) => ({ from: names[index], to, ...call }));
}

/**
 * Times are milliseconds from the start.
 * - `calls`: `{ from, to, attempts = 4, timeoutMs = 1000, waitMs = 100, route, optional, times, protect }`
 * - `users`: `{ at, perSecond, route = '/', attempts = 1, fromMs, untilMs, random }`. Each try is a new trace.
 * - `faults`: `{ at, kind: 'error' | 'hang' | 'refuse' | 'dead', share = 1, route, fromMs, untilMs }`. With `after`, it makes its calls first.
 * - `services`: by name, `{ untraced, skewMs, exportMs = 1000, resource(atMs, random) }`
 */
export function playScenario({ calls, users, faults = [], services = {}, durationMs, seed = 1 }) {
  const random = seededRandom(seed);
  const exports = [];
  const phases = new Map();
  const failuresInRow = new Map();
  const triedAtMs = new Map();
  let ids = 0;

  function emit(service, trace, id, parent, startMs, endMs, fields) {
    const { untraced, skewMs = 0, exportMs = 1000, resource } = services[service] ?? {};
    if (untraced) return;
    if (!phases.has(service)) phases.set(service, random() * exportMs);
    const phaseMs = phases.get(service);
    const span = {
      ...PLAIN_SPAN,
      trace0: 1,
      trace1: seed,
      trace2: trace,
      trace3: trace,
      idHigh: 1,
      idLow: id,
      parentHigh: parent ? 1 : 0,
      parentLow: parent,
      resource: { service, version: '1.0', instance: 'a', ...resource?.(startMs, random) },
      startMs: START_MS + skewMs + startMs,
      endMs: START_MS + skewMs + endMs,
      method: 'GET',
      requestHash: 1,
      kind: '',
      operation: '',
      result: '',
      status: 0,
    };
    Object.assign(span, fields);
    exports.push({ span, atMs: Math.ceil((endMs - phaseMs) / exportMs) * exportMs + phaseMs });
  }

  function serve(service, request, parent, startMs, hangUpMs) {
    const { trace, route } = request;
    const fault = faults.find(
      ({ at, fromMs = 0, untilMs = Number.POSITIVE_INFINITY, share = 1, ...rest }) =>
        at === service &&
        (rest.route ?? route) === route &&
        startMs >= fromMs &&
        startMs < untilMs &&
        random() < share,
    );
    if (fault?.kind === 'dead') return { endMs: startMs + 1, result: 'unreachable' };
    const id = ++ids;
    let endMs = startMs + (fault?.kind === 'hang' ? 120_000 : 2);
    let ok = !fault || fault.after;
    for (const call of calls.filter((call) => call.from === service && (call.route ?? route) === route))
      for (let item = 0; ok && item < (call.times ?? 1); item++) {
        const answer = callWithRetries(call, request, id, endMs, item);
        endMs = answer.endMs + 1;
        ok = answer.ok || Boolean(call.optional);
      }
    ok &&= !fault;
    // A server span whose caller hangs up ends at once, and reports 200.
    const left = endMs > hangUpMs;
    emit(service, trace, id, parent, startMs, Math.min(endMs, hangUpMs), {
      kind: 'server',
      operation: `GET ${route}`,
      requestHash: hash(service + route),
      result: ok || left ? 'ok' : 'error',
      status: ok || left ? 200 : 503,
      intervention: fault?.kind === 'refuse' ? 'refused' : 'none',
    });
    return { endMs: Math.min(endMs, hangUpMs), result: left ? 'abandoned' : ok ? 'ok' : 'error' };
  }

  function callWithRetries(call, request, parent, firstMs, item) {
    const { from, to, attempts = 4, timeoutMs = 1000, waitMs = 100, protect } = call;
    for (let attempt = 1, startMs = firstMs; ; attempt++) {
      const id = ++ids;
      // A rough agent: nothing retries inside a retry, and after 20 failures only probes go out.
      const isOpen = failuresInRow.get(call) >= 20 && startMs - triedAtMs.get(call) < 250;
      const denied = protect && (isOpen || (attempt > 1 && request.inRetry));
      if (!denied) triedAtMs.set(call, startMs);
      const inRetry = request.inRetry || attempt > 1;
      const { endMs, result } = denied
        ? { endMs: startMs, result: 'error' }
        : serve(to, { ...request, inRetry }, id, startMs + 1, startMs + timeoutMs);
      if (!denied) failuresInRow.set(call, result === 'ok' ? 0 : (failuresInRow.get(call) ?? 0) + 1);
      emit(from, request.trace, id, parent, startMs, endMs + 0.5, {
        kind: 'client',
        operation: `GET ${request.route}`,
        peer: `${to}.test:80`,
        requestHash: hash(to + request.route + (item || '')),
        result,
        status: denied ? -1 : ({ ok: 200, error: 503 }[result] ?? -1),
        intervention: denied ? 'denied' : 'none',
        mode: protect ? 'protect' : 'none',
      });
      if (result === 'ok' || attempt === attempts) return { endMs: endMs + 1, ok: result === 'ok' };
      startMs = endMs + 1 + waitMs * 2 ** (attempt - 1);
    }
  }

  for (const {
    at,
    perSecond,
    route = '/',
    attempts = 1,
    fromMs = 0,
    untilMs = durationMs,
    ...rest
  } of users) {
    const gapMs = () => (1000 / perSecond) * (rest.random ? -Math.log(1 - random()) : 1);
    for (let startMs = fromMs + random() * Math.min(1000, gapMs()); startMs < untilMs; startMs += gapMs())
      for (let tries = 0, tryMs = startMs; tries < attempts; tries++) {
        const patienceMs = rest.patienceMs ?? USER_PATIENCE_MS;
        const { endMs, result } = serve(at, { trace: ++ids, route }, 0, tryMs, tryMs + patienceMs);
        if (result === 'ok') break;
        tryMs = endMs + 300;
      }
  }
  return exports.sort((a, b) => a.atMs - b.atMs);
}

function hash(text) {
  return [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) | 0, 7);
}
