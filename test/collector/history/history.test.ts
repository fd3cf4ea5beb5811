import { expect, it, onTestFinished } from 'vitest';
import { startCollector } from '../../../dist/collector/collector.js';
import { ProtectionEvidence } from '../../../src/collector/history/evidence.js';
import { History } from '../../../src/collector/history/history.js';
import { SILENT } from '../../../src/collector/log.js';
import { storeSection } from '../../../src/collector/store/settings.js';
import { Store } from '../../../src/collector/store/store.js';
import { exportOf, outage } from '../../support/exports.js';
import { temporaryFolder } from '../notify/fixtures.js';

const DAY_MS = 86_400_000;
const EDGE = { caller: 'orders', callee: 'db' };
const findingOn = (callee) => ({
  ...EDGE,
  callee,
  rule: 'no-jitter',
  severity: 'warning',
  exampleTraceId: callee,
});
const chainWith = (worstCase) => ({ path: ['orders', 'db'], hops: [EDGE], worstCase });

/** A `History` over an analysis that answers with whatever is in `live`. */
function open(settings = {}) {
  const live = { findings: [], chains: [], retries: 0, limitHits: 0 };
  const store = new Store(undefined, SILENT);
  const history = new History({
    analysis: {
      findings: () => live.findings,
      chains: () => live.chains,
      edges: () => [{ ...EDGE, calls: 1000, attempts: 1000 + live.retries }],
      exampleTrace: (traceId) => ({ traceId, rows: ['x'.repeat(2000)] }),
    },
    evidence: new ProtectionEvidence(store, 0),
    store,
    settings: storeSection.parse(settings),
    log: { ...SILENT, error: ({ error }) => expect.unreachable(error) },
    onLimit: () => live.limitHits++,
  });
  function see(nowMs, changes = {}) {
    Object.assign(live, changes);
    history.save(nowMs, { saveAll: true });
    store.flush(nowMs);
  }
  return { history, see, live };
}

it('has findings, their examples and chains again after a restart', async () => {
  const data = temporaryFolder(onTestFinished);
  const first = await startCollector({ port: 0, data });
  const body = exportOf({ orders: outage(10_000) });
  await fetch(`${first.url}/v1/traces`, {
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json' },
  });
  await first.close();
  const [{ findings }, { chains }] = [first.api.findings(), first.api.chains()];
  expect(findings.find(({ rule }) => rule === 'no-jitter').title).toBe('Retries are not spread out');
  expect([findings.length > 0, chains[0].worstCase]).toEqual([true, 4]);

  const { api, close } = await startCollector({ port: 0, data });
  onTestFinished(close);
  const remembered = (items) =>
    expect.arrayContaining(items.map((item) => ({ ...item, lastSeenAtMs: expect.any(Number) })));
  expect(api.findings().findings).toEqual(remembered(findings));
  expect(api.chains().chains).toEqual(remembered(chains));
  for (const { exampleTraceId } of findings)
    expect(api.trace(exampleTraceId).trace.rows.length).toBeGreaterThan(1);
});

it('remembers through healthy traffic, until enough retries have shown nothing of the kind', () => {
  const { history, see } = open();
  see(0, { findings: [findingOn('db')], chains: [chainWith(4)], retries: 500 });
  see(DAY_MS, { findings: [], chains: [chainWith(1)], retries: 599 });
  expect([history.findings(), history.chains()]).toMatchObject([[{ lastSeenAtMs: 0 }], [{ worstCase: 4 }]]);
  see(DAY_MS + 1, { chains: [chainWith(2)], retries: 600 });
  expect([history.findings(), history.chains()]).toEqual([[], [chainWith(2)]]);
});

it.for([
  [{}, 7],
  [{ retention: '2d' }, 2],
])('with %j forgets after %i days', ([settings, days]) => {
  const { history, see } = open(settings);
  see(0, { findings: [findingOn('db')] });
  see(days * DAY_MS, { findings: [] });
  expect(history.exampleTrace('db')).toBeDefined();
  see(days * DAY_MS + 1);
  expect([history.findings(), history.exampleTrace('db')]).toEqual([[], undefined]);
});

it('keeps within its size by dropping the oldest examples first, and cites none that it has dropped', () => {
  const { history, see, live } = open({ historySize: '8KiB' });
  for (let count = 0; count < 10; count++) see(count, { findings: [findingOn(`db-${count}`)] });
  see(10, { findings: [] });
  expect(history.findings().map(({ exampleTraceId }) => exampleTraceId)).toEqual([
    ...Array(7).fill(''),
    'db-7',
    'db-8',
    'db-9',
  ]);
  expect(live.limitHits).toBe(7);
});
