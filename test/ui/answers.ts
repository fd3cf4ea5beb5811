// Answers of the collector's API. Each maker gives an ordinary one, with `changes` laid over it.

export const START_MS = Date.UTC(2026, 0, 2, 3, 4, 0);
export const at = (seconds) => START_MS + seconds * 1000;
export const many = (length, make) => Array.from({ length }, (_, index) => make(index));

export const status = (changes = {}) => ({
  status: {
    nowMs: at(120),
    startedAtMs: at(-3600),
    spansReceived: 1000,
    lastSpanAtMs: at(120),
    warnings: [],
    refusals: { orders: null, changes: null },
    ...changes,
  },
});

export const hop = (caller, callee, changes = {}) => ({
  caller,
  callee,
  kind: 'call',
  maxAttempts: 3,
  amplification: 3,
  protected: false,
  ...changes,
});

export const edge = (caller, callee, recent = {}, kind = 'call') => ({
  caller,
  callee,
  kind,
  recent: {
    attemptsPerSecond: 5,
    extraAttemptsPerSecond: 0,
    failuresPerSecond: 0,
    maxAttempts: 1,
    amplification: 1,
    ...recent,
  },
});
export const STORMING = { extraAttemptsPerSecond: 4, failuresPerSecond: 5, maxAttempts: 3, amplification: 5 };

export const span = (spanId, parentId, changes = {}) => ({
  spanId,
  parentId,
  service: 'orders',
  operation: 'GET /stock',
  kind: 'client',
  callee: 'db',
  startMs: 0,
  durationMs: 100,
  failed: false,
  timedOut: false,
  status: null,
  attempt: 1,
  delivery: null,
  unseenRetries: 0,
  extra: false,
  denied: false,
  heldMs: 0,
  folded: 0,
  ...changes,
});

export const trace = (children, root = {}) => ({
  traceId: 'a'.repeat(32),
  rows: [
    span('root', null, { kind: 'server', callee: null, attempt: null, durationMs: 2000, ...root }),
    ...children,
  ],
  omitted: root.folded ?? 0,
});

export const point = (second, extraAttempts = 80) => ({
  atMs: at(second),
  firstAttempts: 10,
  extraAttempts,
  denied: 0,
  held: 0,
});

export function incident(rootCause = 'db', changes = {}) {
  const hops = [hop('gateway', 'orders'), hop('orders', rootCause, { amplification: 9 })];
  return {
    id: `on-${rootCause}`,
    status: 'firing',
    kind: 'storm',
    severity: 'critical',
    rootCause,
    deeperCause: null,
    failure: '',
    startedAtMs: at(0),
    detectedAtMs: at(3),
    lastFailureAtMs: at(119),
    stoppedAtMs: null,
    resolvedAtMs: null,
    summary: `${rootCause} is failing.`,
    path: ['gateway', 'orders', rootCause],
    hops,
    callers: hops.toReversed(),
    edges: hops,
    amplification: 9,
    amplificationIsFloor: false,
    growth: null,
    affected: 'users',
    userFailureShare: 0.5,
    userFailureShareIsFloor: false,
    gaps: [],
    cutFirst: hops[0],
    advice: [`Restore ${rootCause}.`],
    notes: [],
    timeline: [{ atMs: at(0), text: `Requests to ${rootCause} begin to fail.` }],
    series: many(130, (index) => point(index - 10, index < 10 ? 0 : 80)),
    exampleTraceId: 'a'.repeat(32),
    exampleTrace: trace([
      span('first', 'root', { failed: true, status: 503 }),
      span('second', 'root', { startMs: 200, attempt: 2, extra: true, failed: true, status: 503 }),
    ]),
    ...changes,
  };
}

/** The list of these incidents, and each at its own path. */
export const withIncidents = (...incidents) => ({
  incidents: { incidents },
  ...Object.fromEntries(incidents.map((incident) => [`incidents/${incident.id}`, { incident }])),
});

export const finding = (caller, callee, changes = {}) => ({
  rule: 'no-backoff',
  title: 'Retries with no wait',
  severity: 'warning',
  caller,
  callee,
  size: 10,
  message: `${caller} retries ${callee} at once.`,
  evidence: 'The median wait was 1 ms, over 10 retries.',
  fix: 'Wait between attempts.',
  exampleTraceId: '',
  ...changes,
});

export const chain = (hops, bestCut = null) => ({
  path: [hops[0].caller, ...hops.map(({ callee }) => callee)],
  hops,
  worstCase: hops.reduce((product, { maxAttempts }) => product * maxAttempts, 1),
  bestCut,
});

export const evidence = (service, dependency, changes = {}) => ({
  service,
  dependency,
  callees: dependency ? [dependency] : [],
  isMixed: false,
  mode: 'observe',
  calls: 1000,
  attempts: 1200,
  failures: 250,
  wouldSend: 1080,
  wouldHold: 150,
  wouldDeny: 120,
  wouldRefuse: 0,
  reasons: [{ action: 'deny', reason: 'budget-exhausted', count: 120, succeeded: 0 }],
  usersCost: 0,
  loadSaved: 120,
  enforced: { attempts: 0, held: 0, denied: 0, refused: 0 },
  deniedByOrder: 0,
  measured: { observe: { calls: 1000, attempts: 1200, failedCalls: 50 }, protect: null },
  verdict: { kind: 'safe', text: 'It would have cost nobody.' },
  config: `dependencies:\n  ${dependency}:\n    mode: protect\n`,
  ...changes,
});

export const order = (changes = {}) => ({
  id: 'order-1',
  action: 'stop-retries',
  dependency: 'db',
  service: null,
  given: { atMs: at(100), by: 'on call', from: '127.0.0.1', reason: null },
  expiresAtMs: at(1900),
  undone: null,
  hops: [],
  status: 'active',
  summary: 'stop the retries of every service to db',
  instances: { connected: 6, applied: 4 },
  unreached: [],
  effect: {
    tone: 'warning',
    headline: 'Applied by 4 of 6 instances',
    load: 'Load on db: 90 attempts a second before the order, 40 now.',
  },
  ...changes,
});

export const silence = (dependency, changes = {}) => ({
  id: `on-${dependency}`,
  dependency,
  untilMs: at(3600),
  by: 'on call',
  reason: 'maintenance',
  atMs: at(5),
  pagesOnLift: false,
  liftEffect: 'Lifting it pages nobody.',
  ...changes,
});

export const preview = {
  summary: 'stop the retries of every service to db',
  forMs: 1_800_000,
  hops: [hop('gateway', 'orders', { instances: 2 }), hop('orders', 'db', { instances: 4 })],
  instances: 6,
  effects: {
    load: 'The load on db falls from 90 to 10 attempts a second.',
    users: 'No retry is saving a user now.',
  },
  warnings: [],
};

export const fleetService = (service, changes = {}) => ({
  service,
  state: 'connected',
  connected: 4,
  silent: 0,
  versions: [{ version: '0.2.0', instances: 4 }],
  modes: [{ mode: 'observe', instances: 4 }],
  dependencies: [],
  faults: [],
  unseenClients: [],
  orders: [],
  ...changes,
});

export const agent = (service, instance, changes = {}) => ({
  id: instance,
  service,
  instance,
  version: '0.2.0',
  mode: 'observe',
  dependencies: [],
  faults: [],
  unseenClients: [],
  orders: [],
  relevantOrders: [],
  status: 'connected',
  lastSeenAtMs: at(60),
  ...changes,
});

export const quietAnswers = () => ({
  status: status(),
  incidents: { incidents: [] },
  edges: { edges: [edge('gateway', 'orders'), edge('orders', 'db')] },
  routes: { routes: [] },
  services: { services: [] },
  findings: { findings: [] },
  chains: { chains: [] },
  protection: { period: 'day', coveredFromMs: at(-3600), rows: [] },
  orders: { enabled: false, orders: [] },
  silences: { silences: [] },
  audit: { audit: [] },
  fleet: { services: [], servicesWithoutAgent: [], servicesWithoutLink: [], outages: [] },
});

export const LONG_NAME = 'payments-ledger-primary.eu-west-1.storage.svc.cluster.local:5432';

/** Something in every view, with long names throughout. */
export function busyAnswers() {
  const callers = many(40, (index) => `checkout-api-${index}`);
  const queue = [
    hop('orders', 'mails (queue)', { kind: 'publish', maxAttempts: 1 }),
    hop('mails (queue)', 'mailer', { kind: 'delivery', maxAttempts: 5 }),
    hop('mailer', LONG_NAME, { protected: true }),
  ];
  const storm = incident(LONG_NAME, {
    id: 'storm',
    callers: [hop('orders', LONG_NAME), ...queue.slice(1)],
    exampleTrace: trace(
      [
        span('first', 'root', { callee: LONG_NAME, durationMs: 500, failed: true, timedOut: true }),
        span('held', 'root', {
          callee: LONG_NAME,
          startMs: 600,
          durationMs: 1200,
          heldMs: 900,
          attempt: 2,
          extra: true,
        }),
        span('denied', 'root', { startMs: 1900, durationMs: 0, attempt: null, denied: true }),
      ],
      { folded: 210 },
    ),
  });
  const fault = 'stormgauge.yaml: "budjet" is not a setting. Did you mean "budget"?';
  return {
    ...withIncidents(
      storm,
      incident('search', { kind: 'contained', severity: 'warning', amplification: 1 }),
      incident('cache', { status: 'resolved', resolvedAtMs: at(100) }),
    ),
    [`traces/${storm.exampleTraceId}`]: { trace: storm.exampleTrace },
    edges: {
      edges: [
        ...storm.hops.map(({ caller, callee }) => edge(caller, callee, STORMING)),
        edge('orders', 'search', { failuresPerSecond: 5 }),
        ...queue.map(({ caller, callee, kind }) => edge(caller, callee, {}, kind)),
        ...callers.map((caller) => edge(caller, 'orders')),
      ],
    },
    routes: { routes: [{ service: 'orders', route: 'POST /checkout/:cart' }] },
    findings: {
      findings: [
        finding('orders', LONG_NAME, {
          severity: 'critical',
          rule: 'non-idempotent-retry',
          title: 'Writes are retried without an idempotency key',
        }),
        finding('gateway', 'orders'),
      ],
    },
    chains: { chains: [chain(queue), chain(storm.hops, { ...storm.hops[0], worstCase: 3 })] },
    protection: {
      period: 'day',
      coveredFromMs: at(-3600),
      rows: [
        evidence('orders', null, {
          attempts: 1000,
          wouldSend: 460,
          wouldRefuse: 540,
          usersCost: 540,
          loadSaved: 540,
          reasons: [{ action: 'refuse', reason: 'overloaded', count: 540, succeeded: 540 }],
          verdict: { kind: 'costly', text: 'It would have refused 54% of requests that succeeded.' },
          config: null,
        }),
        evidence('orders', LONG_NAME),
        evidence('gateway', 'stock', {
          callees: ['inventory'],
          mode: 'protect',
          isMixed: true,
          enforced: { attempts: 550, held: 20, denied: 450, refused: 0 },
          measured: {
            observe: { calls: 1000, attempts: 3000, failedCalls: 200 },
            protect: { calls: 500, attempts: 550, failedCalls: 105 },
          },
          verdict: { kind: 'protected', text: 'Under protect as many calls succeed.' },
        }),
        evidence('gateway', 'cache', {
          verdict: { kind: 'untested', text: 'It has not been seen to fail.' },
        }),
      ],
    },
    orders: {
      enabled: true,
      orders: [
        order({
          action: 'protect',
          dependency: LONG_NAME,
          summary: `switch every service to protect for ${LONG_NAME}`,
          unreached: [{ caller: 'mailer', text: `mailer → ${LONG_NAME} is not reached: it has no agent.` }],
        }),
      ],
    },
    'orders/preview': { preview },
    silences: { silences: [silence('search')] },
    audit: {
      audit: [{ atMs: at(100), text: `on call switched every service to protect for ${LONG_NAME}.` }],
    },
    fleet: {
      services: [
        fleetService('gateway'),
        fleetService('orders', {
          silent: 1,
          dependencies: [{ name: LONG_NAME, mode: 'protect', retriesStopped: true, instances: 3 }],
          faults: [{ text: fault, instances: 1 }],
          unseenClients: [
            {
              address: LONG_NAME,
              client: 'dist/server.js',
              advice: 'Build with the bundler plugin.',
              instances: 4,
            },
          ],
          orders: [{ id: 'order-1', instances: 3 }],
        }),
      ],
      servicesWithoutAgent: ['mailer'],
      outages: [{ caller: 'orders', callee: LONG_NAME, sinceMs: at(4) }],
    },
    agents: {
      servicesWithoutLink: [],
      agents: [
        agent('orders', 'pod-a:1', { relevantOrders: ['order-1'] }),
        agent('orders', 'pod-b:1', { status: 'silent', faults: [fault] }),
      ],
    },
  };
}

/** Each view of `busyAnswers`, by its address, with something that it shows. */
export const BUSY_VIEWS = {
  '': 'A retry storm is under way',
  'services/orders': 'Edges 1–12 of 44',
  incidents: 'Contained failure of search',
  'incidents/storm': 'No retry is saving a user now.',
  [`traces/${'a'.repeat(32)}`]: 'Waterfall',
  'search/checkout': 'checkout-api-7',
  findings: 'Wait between attempts.',
  chains: 'if payments',
  protection: 'It would have cost nobody.',
  orders: 'maintenance',
  fleet: '1 service with no connected agent',
  'fleet/orders': 'pod-b:1',
};
