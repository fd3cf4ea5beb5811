import { afterAll, beforeAll, expect, it } from 'vitest';
import { ROOT, startService } from '../support/agent-process.js';
import { startDependency, startSpanSink } from '../support/mock-dependency.js';
import { plantFault } from '../support/planted-fault.js';

/** A module under dist/, and the path to a function in it that one of the hooks calls. */
const PLANTS = [
  ['agent/inbound/arrival', 'arrive'],
  ['agent/defences/gate', 'admitInbound'],
  ['agent/inbound/arrival', 'Arrival.prototype.shouldSayNoRetry'],
  ['agent/inbound/arrival', 'Arrival.prototype.end'],
  ['agent/inbound/http/served', 'Served.open'],
  ['agent/inbound/http/served', 'Served.prototype.answered'],
  ['agent/outbound/http/request', 'addable'],
  ['agent/outbound/answers', 'Answers.prototype.keep'],
  ['agent/outbound/http/response', 'ResponseBody.prototype.end'],
  ['agent/outbound/node-http/exchange', 'Exchange.prototype.onDestroy'],
  ['agent/scope', 'Scope.prototype.finish'],
  ['agent/scope', 'Scope.prototype.answerBegan'],
  ['agent/outbound/fetch/request', 'readFetch'],
  ['agent/outbound/fetch/request', 'withController'],
  ['agent/outbound/fetch/request', 'FetchRequest.prototype.keepArguments'],
  ['agent/outbound/fetch/request', 'FetchRequest.prototype.isReplayable'],
  ['agent/outbound/http/request', 'identityOf'],
  ['agent/outbound/http/request', 'idempotencyKeyOf'],
  ['agent/outbound/dependencies', 'findDependency'],
  ['agent/outbound/recognise', 'recognise'],
  ['agent/outbound/judge', 'judge'],
  ['agent/outbound/recognise', 'mayBeRepeat'],
  ['agent/outbound/variant', 'lastingHeaders'],
  ['agent/outbound/try', 'Try.prototype.describe'],
  ['agent/outbound/try', 'Try.prototype.again'],
  ['agent/outbound/node-http/exchange', 'Exchange.prototype.begin'],
  ['agent/outbound/node-http/exchange', 'Exchange.prototype.onEvent'],
  ['agent/telemetry/tracing', 'startSpan'],
  ['agent/telemetry/tracing', 'startRemoteChild'],
  ['agent/telemetry/tracing', 'traceHeadersOf'],
  ['agent/telemetry/tracing', 'markFailed'],
  ['agent/telemetry/host', 'hostHasSdk'],
  ['agent/telemetry/host', 'isExporting'],
  ['agent/telemetry/otel-metrics', 'recordInHistogram'],
  ['policy/classification', 'outcomeOfStatus'],
  ['policy/guard', 'Guard.prototype.decide'],
  ['policy/guard', 'Guard.prototype.settle'],
  ['policy/call', 'Call.prototype.planRetry'],
];

let service;
let sink;
let db;
beforeAll(async () => {
  [sink, db] = await Promise.all([startSpanSink(), startDependency(503)]);
  const config =
    'defaults: {timeout: 30s, retry: {attempts: 2}, backoff: {base: 1ms}, budget: off, breaker: off}';
  service = await startService({ mode: 'protect', collector: sink.url, config });
});
afterAll(async () => {
  await service.stop();
  sink.close();
  db.close();
});

const calls = async (url, { response }) => {
  const statuses = [];
  for (let attempt = 0; attempt < 2; attempt++) {
    statuses.push((await fetch(url, { method: 'PUT', body: 'a' })).status);
    statuses.push((await fetch(new Request(`${url}/ky`, { method: 'PUT', body: 'a' }))).status);
    const request = require('node:http').request(url, { method: 'POST' }).end('a');
    statuses.push((await require('node:events').once(request, 'response'))[0].resume().statusCode);
  }
  require('node:http')
    .get(url)
    .on('error', () => {})
    .destroy();
  response.statusCode = 500;
  return statuses;
};

it.each(PLANTS)('an exception in %s %s lets the calls through, and is counted', async (file, path) => {
  const before = await service.metric('agent_faults_total');
  expect(await service.run(plantFault, [`${ROOT}/dist/${file}.js`, path])).toBe('function');
  const { status, value } = await service.handle(calls, db.url);
  await service.run(() => globalThis.uproot());
  expect([status, value]).toEqual([500, Array(6).fill(503)]);
  expect(await service.metric('agent_faults_total')).toBeGreaterThan(before);
});

it('logs the faults of each hook once', () => {
  const hooks = service.warnings().map((line) => /fault in the (\S+) hook: planted/.exec(line)[1]);
  expect(hooks.length).toBeGreaterThan(4);
  expect(hooks).toEqual([...new Set(hooks)]);
});
