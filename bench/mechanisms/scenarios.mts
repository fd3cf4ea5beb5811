/** Faults that the random worlds do not draw, each with the figure by which it is judged. */
const LOOP = { attempts: 4, wait: 'doubling', baseMs: 100, timeoutMs: 1000, instances: 1 };
const ROOMY = { latencyMs: 5, workers: 5000, queueS: 1 };
const failing = (share, test = () => true) => ({
  at: (now) => now.on && now.draw < share && test(now) && { answer: 503 },
});
const world = (rps, seconds, fault, rest = {}) => ({
  ...{ seed: 1, calls: 1, hops: [LOOP], patienceMs: 3000, isSteady: true, dependency: ROOMY },
  ...{ rps, seconds, fault, ...rest },
});
const metastable = (hops) =>
  world(
    5,
    4,
    { at: ({ on }) => on && { slow: 5 } },
    { hops, dependency: { latencyMs: 140, workers: 1, queueS: 7 } },
  );

const load = ({ load }) => `${load.toFixed(1)}×`;
const lost = ({ lost }) => `${lost} lost`;
const recovery = ({ recoveryMs }) => (recoveryMs > 25_000 ? 'never' : `${(recoveryMs / 1000).toFixed(0)} s`);

export const SCENARIOS = {
  outage: [world(10, 12, failing(1), { hops: [LOOP, LOOP, LOOP] }), load],
  metastable: [metastable([LOOP, LOOP, LOOP]), recovery],
  'metastable, a hop with no agent': [metastable([LOOP, { ...LOOP, hasNoAgent: true }, LOOP]), recovery],
  'small instances': [world(30, 60, failing(1), { hops: [{ ...LOOP, instances: 300 }] }), load],
  'a burst of resets': [
    world(
      1,
      0.01,
      { at: ({ on }) => on && { answer: 'reset' } },
      { calls: 300, isParallel: true, isWrite: true, hops: [{ ...LOOP, attempts: 2, baseMs: 20 }] },
    ),
    lost,
  ],
  'two bad routes': [
    world(
      100,
      20,
      failing(1, ({ route }) => route > 0),
      { isSteady: false },
    ),
    load,
  ],
  'writes, briefly slow': [
    world(
      60,
      1.5,
      { at: ({ on }) => on && { slow: 8 } },
      {
        isWrite: true,
        patienceMs: 4000,
        hops: [{ ...LOOP, timeoutMs: 600 }],
        dependency: { latencyMs: 25, workers: 4, queueS: 1 },
      },
    ),
    lost,
  ],
  'quick errors, slow successes': [
    world(1, 5, failing(0.2), {
      calls: 300,
      isParallel: true,
      hops: [{ ...LOOP, attempts: 7, baseMs: 2 }],
      dependency: { ...ROOMY, latencyMs: 500 },
    }),
    lost,
  ],
  'one bad tenant': [
    world(
      50,
      20,
      failing(1, ({ user }) => user % 8 === 0),
      { hops: [{ ...LOOP, attempts: 8, baseMs: 2 }] },
    ),
    load,
  ],
  'failing fan-out': [
    world(0.2, 10, failing(0.95), {
      calls: 2000,
      isParallel: true,
      dependency: { ...ROOMY, latencyMs: 0.01 },
      hops: [{ ...LOOP, wait: 'jitter' }],
    }),
    load,
  ],
  'a cold return': [
    world(
      100,
      5,
      { at: ({ on }) => (on ? { answer: 'refused' } : { slow: 80 }) },
      { isSteady: false, hops: [{ ...LOOP, attempts: 1 }] },
    ),
    lost,
  ],
  'a retry loop further down': [
    world(15, 30, failing(0.85), {
      patienceMs: 10_000,
      hops: [
        { ...LOOP, timeoutMs: 300 },
        { ...LOOP, attempts: 3, baseMs: 300 },
      ],
    }),
    lost,
  ],
  'slower after a stall': [
    world(200, 3, { at: ({ on }) => ({ slow: on ? 30 : 5 }) }, { dependency: { ...ROOMY, latencyMs: 100 } }),
    lost,
  ],
};
