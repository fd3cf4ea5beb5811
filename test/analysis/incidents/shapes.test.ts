// From a counted retry to one right page, for each way that a retry is made.
import { describe, expect, it } from 'vitest';
import { alertsOf } from '../../../src/collector/notify/alert.js';
import { notificationOf } from '../../../src/collector/notify/notifications.js';
import { applicationRetrier } from '../../../src/conventions/retriers.js';
import { EPOCH_MS, MadeTrace } from '../../support/made-spans.js';
import { START_MS } from '../../support/scenario-spans.js';
import { oneCritical, watch } from './watch.js';

const DOWN = { fromMs: 10_000, untilMs: 26_000 };
const REFUSED = { result: 'unreachable', cause: 'refused', status: -1 };

/** Five traces a second, each made by `build(trace, isDown, index, newTrace)`. Spans are exported every second. */
function watchTraces(build, more = {}) {
  const made = [];
  for (let index = 0; index < 250; index++) {
    const atMs = index * 200;
    const newTrace = () => made[made.push(new MadeTrace(START_MS - EPOCH_MS + atMs)) - 1];
    build(newTrace(), atMs >= DOWN.fromMs && atMs < DOWN.untilMs, index, newTrace);
  }
  const exports = made
    .flatMap(({ spans }) => spans)
    .map((span) => ({ span, atMs: Math.ceil((span.endMs - START_MS) / 1000) * 1000 }))
    .sort((a, b) => a.atMs - b.atMs);
  const seen = watch({ users: [], keep: () => exports, durationMs: 50_000, ...more });
  const last = [seen.changes[0], ...seen.updates].at(-1)?.incident;
  return { ...seen, annotations: last && alertsOf(notificationOf('updated', last, 0), '')[0].annotations };
}

const request = (trace, isDown, fields = {}) =>
  trace.span(null, 0, 400, { status: isDown ? 502 : 200, ...fields });

/** One attempt that succeeds, or four that fail. `fieldsOf` takes the attempt's number. */
function loop(trace, parent, isDown, fieldsOf) {
  for (let number = 1; number <= (isDown ? 4 : 1); number++)
    trace.client(parent, number * 60, number * 60 + 10, { status: isDown ? 503 : 200, ...fieldsOf(number) });
}

const marked = (markedAttempt, more = {}) => ({ marker: 'agent', mode: 'observe', markedAttempt, ...more });

it('names the line that retries, its library’s setting and a value', () => {
  const retrier = applicationRetrier('src/stock.js:12', 'got');
  // The agent takes a stack only now and then.
  const { annotations } = watchTraces((t, isDown, index) =>
    loop(t, request(t, isDown), isDown, (n) => marked(n, n === 2 && index % 40 === 10 && { retrier })),
  );
  expect(annotations.retried_by).toBe('got at src/stock.js:12 in web (retry.limit)');
  expect(annotations.description).toContain(
    "1. Cut the retries of web → api:80 first: set got's `retry.limit` to 1 for the call at src/stock.js:12.",
  );
});

it.each([
  [{ protocol: 'db', system: 'postgresql', ...REFUSED }, 'PostgreSQL at 10.0.0.5:5432 refuses connections'],
  [{ ...REFUSED, cause: 'dns' }, 'The HTTP service at 10.0.0.5:5432 cannot be found in DNS'],
  [{ status: 429 }, 'The HTTP service at 10.0.0.5:5432 is throttling calls'],
  [{ status: 500 }, 'The HTTP service at 10.0.0.5:5432 answers 500'],
])('says what the dependency is and how it fails (%#)', (failure, text) => {
  const { annotations } = watchTraces((t, isDown) =>
    loop(t, request(t, isDown), isDown, (n) => marked(n, { peer: '10.0.0.5:5432', ...(isDown && failure) })),
  );
  expect(annotations.failure).toBe(text);
  expect(annotations.summary).toContain(`${text} and retries by web`);
});

it('does not tell an application to cut the retries of a proxy', () => {
  const { alerts, annotations } = watchTraces((t, isDown) => {
    const status = isDown ? 503 : 200;
    const client = t.client(request(t, isDown), 10, 300, { status, ...marked(1) });
    for (let n = 0; n < (isDown ? 3 : 1); n++)
      t.span(client, 20 + n * 50, 40 + n * 50, { service: 'back', status });
  });
  expect(alerts).toEqual(oneCritical('back'));
  expect(annotations.summary).toContain('retries by a proxy or mesh in front of back (3×');
  expect(annotations.description).toMatch(
    /^1\. Cut the retries of a proxy or mesh .*proxy_next_upstream_tries 2/m,
  );
});

it('blames a dependency that fails inside a 200 also for the callers that do not retry it', () => {
  const { alerts } = watchTraces((t, isDown, index) => {
    const root = request(t, isDown);
    if (index % 2) return loop(t, root, isDown, (n) => marked(n, { status: 200 }));
    for (let n = 0; n < (isDown ? 3 : 1); n++) {
      const middle = t.call(root, 'middle', n * 100, n * 100 + 30, { status: isDown ? 500 : 200 });
      t.client(middle, n * 100 + 5, n * 100 + 15, marked(1));
    }
  });
  expect(alerts).toEqual(oneCritical('api:80'));
});

it('sees that a busy dependency fails inside a 200 before its caller is paged for, though few calls show it', () => {
  const { alerts } = watchTraces((t, isDown, index, newTrace) => {
    for (let n = 0; n < 8 && !isDown; n++) {
      const other = newTrace();
      other.client(request(other, false), 5, 15, marked(1));
    }
    const root = request(t, isDown);
    if (index % 5 === 0) return loop(t, root, isDown, (n) => marked(n, { status: 200 }));
    for (let n = 0; n < (isDown ? 3 : 1); n++) {
      const middle = t.call(root, 'middle', n * 100, n * 100 + 30, { status: isDown ? 500 : 200 });
      t.client(middle, n * 100 + 5, n * 100 + 15, marked(1));
    }
  });
  expect(alerts).toEqual(oneCritical('api:80'));
});

it('blames the callee whose answer a request gave up on, though the call went on to succeed', () => {
  const { alerts } = watchTraces((t, isDown) => {
    const root = t.span(null, 0, 1600, { status: isDown ? 502 : 200 });
    for (let n = 0; n < (isDown ? 3 : 1); n++) {
      const middle = t.call(root, 'middle', n * 500, n * 500 + 400, { status: isDown ? 504 : 200 });
      t.client(middle, n * 500 + 5, n * 500 + (isDown ? 4000 : 15));
    }
  });
  expect(alerts).toEqual(oneCritical('api:80'));
});

it('warns when protect holds back a pool that reconnects to a dead database, though no request is seen to fail', () => {
  const { alerts } = watchTraces((t, isDown, index) => {
    const intervention = isDown && index % 5 ? 'denied' : 'none';
    t.client(null, 0, 5, { ...marked(1), mode: 'protect', intervention, ...(isDown && REFUSED) });
  });
  expect(alerts).toEqual(['opened warning api:80', 'resolved warning api:80']);
});

it('does not call a storm contained while a hop that no order reaches still multiplies its load', () => {
  const { changes, updates } = watchTraces((t, isDown, index) => {
    const root = t.span(null, 0, 1300, { status: isDown ? 502 : 200 });
    for (let n = 0; n < (isDown ? 4 : 1); n++) {
      const middle = t.call(root, 'middle', n * 320, n * 320 + 300, { status: isDown ? 502 : 200 });
      for (let own = 1; own <= (isDown ? 4 : 1); own++) {
        const atMs = n * 320 + own * 60;
        const intervention = own > 1 && index >= 70 ? 'denied' : 'none';
        t.client(middle, atMs, atMs + 10, { status: isDown ? 503 : 200, ...marked(own, { intervention }) });
      }
    }
  });
  expect(new Set([...changes, ...updates].map(({ incident }) => incident.kind))).toEqual(new Set(['storm']));
  for (const { incident } of [...changes, ...updates])
    expect(incident.advice[0]).toContain('web → middle first');
});

it.each(['web', 'jobs'])('advises cutting %s first when an order stops only the other caller', (missed) => {
  const build = (t, isDown, index) => {
    const service = index % 5 < 3 ? 'web' : 'jobs';
    const intervention = service !== missed && index >= 70 ? 'denied' : 'none';
    const fieldsOf = (n) => ({ service, ...marked(n, n > 1 && { intervention }) });
    loop(t, request(t, isDown, { service }), isDown, fieldsOf);
  };
  const seen = new Map();
  watchTraces(build, { onLook: ([incident], atMs) => seen.set(atMs, structuredClone(incident)) });
  const { kind, denied, advice } = seen.get(DOWN.untilMs);
  expect(kind).toBe('storm');
  expect(denied).toBeGreaterThan(0);
  expect(advice[0]).toContain(`Cut the retries of ${missed} → api:80 first`);
});

describe('a cluster', () => {
  const NODES = ['alpha:9200', 'bravo:9200', 'delta:9200'];

  it.each([
    ['between whose nodes retries move', (index, n) => ({ peer: NODES[(index + n) % 3] })],
    ['that the agent’s file names', (index) => ({ peer: NODES[index % 3], configuredName: 'search' })],
    ['of numbered hosts', (index) => ({ peer: `search-${index % 3}.internal:9200` })],
  ])('%s pages once, with the harm of all its nodes', (_, fieldsOf) => {
    const { alerts, incidents } = watchTraces((t, isDown, index) =>
      loop(t, request(t, isDown), isDown, (n) => fieldsOf(index, n)),
    );
    expect(alerts).toEqual(oneCritical(incidents[0].rootCause));
    expect(incidents[0]).toMatchObject({
      amplification: 4,
      userFailureShare: 1,
      callers: [{ caller: 'web' }],
    });
    expect(incidents[0].addresses).toHaveLength(3);
  });

  it('is not made of dependencies that only fail together', () => {
    const { alerts } = watchTraces((t, isDown, index) =>
      loop(t, request(t, isDown), isDown, () => ({ peer: NODES[index % 2] })),
    );
    expect(alerts.toSorted()).toEqual(NODES.slice(0, 2).flatMap(oneCritical).sort());
  });

  it('raises nothing while retries get round its one dead node', () => {
    const { incidents } = watchTraces((t, isDown, index) => {
      const root = request(t, false);
      const isDead = isDown && index % 3 === 0;
      t.client(root, 10, 20, { peer: `search-${index % 3}:9200`, ...(isDead && REFUSED) });
      if (isDead) t.client(root, 80, 90, { peer: 'search-1:9200' });
    });
    expect(incidents).toEqual([]);
  });
});

describe('clients outside the traces', () => {
  const tries = (newTrace, count, peer, status) => {
    for (let n = 0; n < count; n++) newTrace().span(null, n * 150, n * 150 + 10, { peer, status });
  };

  it('page when they repeat what failed', () => {
    const { alerts, annotations } = watchTraces((_, isDown, index, newTrace) =>
      tries(newTrace, isDown ? 5 : 1, `203.0.113.${index}`, isDown ? 503 : 200),
    );
    expect(alerts).toEqual(oneCritical('web'));
    expect(annotations.summary).toContain('retries by outside clients (');
    expect(annotations.description).toContain('Retry-After');
  });

  it('page nobody when one of them runs wild', () => {
    const { alerts } = watchTraces((_, isDown, index, newTrace) => {
      tries(newTrace, 1, `203.0.113.${index}`, 200);
      if (isDown && index % 15 === 0) tries(newTrace, 19, '198.51.100.1', 503);
    });
    expect(alerts.join()).not.toContain('critical');
  });
});

it('pages for sockets that reconnect in a loop, with no request waiting', () => {
  const { alerts } = watchTraces((_, isDown, index, newTrace) => {
    const attempt = isDown ? index - DOWN.fromMs / 200 + 1 : 1;
    const connects = isDown || index === 0 || index === DOWN.untilMs / 200;
    for (let socket = 0; connects && socket < 10; socket++)
      newTrace().client(null, 0, 5, {
        request: `GET /feeds/${socket}`,
        status: isDown ? 503 : 101,
        ...marked(attempt),
      });
  });
  expect(alerts).toEqual(oneCritical('api:80'));
});

describe.each(['bullmq', 'rabbitmq', 'kafka', 'aws_sqs'])('a %s worker', (system) => {
  it.each([
    ['connection error', REFUSED],
    ['timeout', { result: 'abandoned', status: -1 }],
  ])('is not blamed for the %s that it rethrows', (_, failure) => {
    const { alerts, incidents } = watchTraces((_, isDown, index, newTrace) => {
      for (let delivery = 1; delivery <= (isDown ? 3 : 1); delivery++) {
        const [t, atMs] = [newTrace(), (delivery - 1) * 1000];
        const job = t.work(null, atMs, atMs + 200, {
          ...{ kind: 'consumer', service: 'worker', queue: { system, name: 'mail' }, detailHash: index + 1 },
          ...{ marker: 'delivery-count', markedAttempt: delivery, ...(isDown && failure) },
        });
        for (let n = 0; n < (isDown ? 3 : 1); n++)
          t.client(job, atMs + n * 60, atMs + n * 60 + 10, isDown ? failure : {});
      }
    });
    expect(alerts).toEqual(oneCritical('api:80'));
    expect(incidents[0]).toMatchObject({ affected: 'jobs', userFailureShare: 1 });
    expect(incidents[0].exampleTrace.rows.some(({ delivery }) => delivery > 1)).toBe(true);
  });
});

it('does not charge a dependency with the failures of a route that never calls it', () => {
  const { changes, updates } = watchTraces((t, isDown, index) => {
    const route = 'abc'[index % 3];
    const root = request(t, isDown && route !== 'c', { request: `GET /${route}` });
    if (route === 'a') loop(t, root, isDown, () => ({}));
  });
  expect(changes).not.toEqual([]);
  for (const { incident } of [...changes, ...updates]) {
    expect(incident.userFailureShare).toBeLessThan(0.4);
    expect(incident.summary).not.toContain('GET /b');
  }
});
