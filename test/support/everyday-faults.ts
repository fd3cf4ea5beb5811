/** Faults that an application's own retries ride out, or nearly, with the loops that meet them. */

/** `answer` gives the dependency's reply, `t` seconds into the fault: a status, 'hang', 'reset' or 'refuse'. */
const always = (reply) => () => () => reply;
const share = (part, reply) => () => (_t, draw) => (draw < part ? reply : 200);

/** A limiter that counts in windows. */
export const perWindow = (perSecond, windowSeconds, status) => () => {
  const counts = [];
  return (t) => {
    const window = Math.floor(t / windowSeconds);
    counts[window] = (counts[window] ?? 0) + 1;
    return counts[window] > perSecond * windowSeconds ? status : 200;
  };
};

export const tokenBucket = (perSecond, burst, status) => () => {
  let tokens = burst;
  let at = 0;
  return (t) => {
    tokens = Math.min(burst, tokens + (t - at) * perSecond);
    at = t;
    if (tokens < 1) return status;
    tokens--;
    return 200;
  };
};

const badInstance = (instances, reply) => () => {
  let turn = 0;
  return () => (turn++ % instances === 0 ? reply : 200);
};

const flapping = (downSeconds, upSeconds) => () => (t) =>
  t % (downSeconds + upSeconds) < downSeconds ? 503 : 200;

const loop = (attempts, baseMs, timeoutMs = 2000, batch = {}) => ({ attempts, baseMs, timeoutMs, ...batch });
const fault = (perSecond, seconds, retries, answer, rest = {}) => ({
  perSecond,
  seconds,
  loop: retries,
  answer,
  latencyMs: 5,
  ...rest,
});

export const FAULTS = {
  'blip, 1 s': fault(50, 1, loop(5, 200), always(503)),
  'blip, busy': fault(200, 1.5, loop(4, 300), always(500), { latencyMs: 40 }),
  'resets, 2 s': fault(15, 2, loop(6, 150), always('reset')),
  'restart, 3 s': fault(20, 3, loop(5, 400), always('refuse')),
  'restart, 6 s': fault(10, 6, loop(6, 300), always('refuse')),
  'outage that outlasts the loop': fault(10, 11, loop(5, 250), always(503)),
  'pause, 2 s': fault(30, 2, loop(5, 100, 700), always('hang')),
  'pause, short timeouts': fault(40, 1.5, loop(6, 50, 250), always('hang')),
  'pause, 5 s, slow dependency': fault(25, 5, loop(4, 100, 2000), always('hang'), { latencyMs: 200 }),
  'blip, short timeouts': fault(10, 1, loop(7, 15, 200), always(503), { latencyMs: 30 }),
  'ten patient attempts': fault(2, 4, loop(10, 15), always(503)),
  'twelve patient attempts, alone': fault(0.2, 6, loop(12, 5), always(503)),
  flapping: fault(20, 10, loop(5, 150), flapping(1, 1.5)),
  'one bad instance of three': fault(40, 8, loop(3, 20), badInstance(3, 503)),
  'one hanging instance of two': fault(20, 8, loop(4, 20, 300), badInstance(2, 'hang')),
  'two thirds fail': fault(20, 12, loop(5, 50), share(2 / 3, 503)),
  'two thirds fail, short timeouts': fault(40, 12, loop(4, 20, 300), share(2 / 3, 503)),
  'half fail, slow dependency': fault(60, 10, loop(4, 50), share(0.5, 500), { latencyMs: 300 }),
  'four fifths fail': fault(15, 12, loop(8, 10), share(0.8, 503)),
  'slow tail, 10%': fault(30, 12, loop(5, 20, 400), share(0.1, 'hang')),
  'slow tail, 35%': fault(30, 10, loop(4, 20, 300), share(0.35, 'hang')),
  'fan-out of 200, 20% fail': fault(0.5, 10, loop(7, 50, 2000, { items: 200, atOnce: 200 }), share(0.2, 503)),
  'fan-out of 500, 40% fail': fault(0.25, 8, loop(13, 2, 3000, { items: 500, atOnce: 100 }), share(0.4, 503)),
  '429 with Retry-After': fault(
    0.2,
    10,
    loop(9, 5, 2000, { items: 120, atOnce: 40 }),
    perWindow(40, 0.25, 429),
    { retryAfter: 1 },
  ),
  '429 without Retry-After': fault(
    0.2,
    10,
    loop(9, 30, 2000, { items: 100, atOnce: 20 }),
    tokenBucket(50, 10, 429),
  ),
  'at capacity, twice over': fault(40, 20, loop(5, 50), perWindow(20, 0.25, 503)),
  'at capacity, a third over': fault(40, 20, loop(5, 50), tokenBucket(30, 5, 503)),
  'at capacity, four times over': fault(100, 15, loop(4, 100), perWindow(25, 1, 503)),
  'at capacity, little traffic': fault(12, 25, loop(6, 40), tokenBucket(6, 3, 503)),
};

export const HEALTHY_SECONDS = 4;
export const AFTER_SECONDS = 3;
export const USER_PATIENCE_MS = 15_000;

/** The wait after the given attempt, with ±25% of jitter. */
export const waitMsOf = ({ baseMs }, attempt, draw) => baseMs * 2 ** (attempt - 1) * (0.75 + draw / 2);

/** Users may lose two points, and the dependency may get a tenth more than with no agent. */
export const keepsThePromise = (bare, guarded) =>
  guarded.success >= bare.success - 0.02 && guarded.load <= 1.1 * Math.max(1, bare.load);
