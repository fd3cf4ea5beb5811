/**
 * Many instances that each make a call every ten seconds, on a virtual clock. The policy, the agent's side of
 * control, the analysis and the collector's side are the real code. Sockets and the dependency are modelled.
 */
import { Control } from '../../dist/collector/control/control.js';
import { SILENT } from '../../dist/collector/log.js';
import { liveAnalysis } from '../../dist/collector/observer.js';
import { settingsSchema } from '../../dist/collector/settings.js';
import { Collection } from '../../dist/collector/store/collection.js';
import { seededRandom } from '../../dist/drill/random.js';
import { Scorer, type UserResult } from '../../dist/drill/score.js';
import type { SimulatedRequest } from '../../dist/drill/simulation/model.js';
import { SimulatedCall } from '../../dist/drill/simulation/outbound-call.js';
import { parseTopology } from '../../dist/drill/simulation/topology.js';
import { VirtualClock } from '../../dist/drill/simulation/virtual-clock.js';
import { Caller, OpenCallers } from '../../dist/policy/caller.js';
import { Guard } from '../../dist/policy/guard.js';
import { SUCCESS } from '../../dist/policy/outcome.js';
import { resolveSettings } from '../../dist/policy/settings.js';
import type { Span } from '../../dist/traces/span.js';
import { PLAIN_SPAN } from '../../test/support/plain-span.js';
import { Instance } from './instance.mts';

export interface Fault {
  instances: number;
  forMs: number;
  /** The share of attempts that fail. */
  share: number;
  /** They hang until the caller's timeout, instead of answering 503. */
  hangs?: boolean;
  /** The application waits 1, 2 and 4 s between its attempts, and its users wait 10 s. */
  isPatient?: boolean;
}

export type Protection = 'no agent' | 'protect' | 'protect and control';

const EPOCH_MS = 1_800_000_000_000;
const HEALTHY_MS = 30_000;
const AFTER_MS = 20_000;
const CALL_EVERY_MS = 10_000;
const LATENCY_MS = 5;
/** As in the agent and the collector. */
const EXPORT_MS = 1000;
const CHECK_MS = 100;
const LOOK_MS = 500;
const CONTROL_HOP_MS = 25;
const DB = 'db.internal:80';

const [HASTY, PATIENT] = parseTopology(
  `{ duration: 1s, users: { to: api, perSecond: 1 }, services: { db: {},
     api: { calls: [
       { to: db, attempts: 4, timeout: 1s, backoff: { jitter: full } },
       { to: db, attempts: 4, timeout: 1s, backoff: { base: 1s, max: 10s, jitter: none } } ] } } }`,
  'fleet',
).services.api.calls;

export function runSmallInstances(fault: Fault, protection: Protection, seed: number) {
  const [call, userWaitsMs] = fault.isPatient ? [PATIENT, 10_000] : [HASTY, 3000];
  const clock = new VirtualClock();
  const random = seededRandom(seed);
  const outage = { fromMs: HEALTHY_MS + random() * 1000, toMs: 0 };
  outage.toMs = outage.fromMs + fault.forMs;
  const endMs = outage.toMs + AFTER_MS;
  const collector =
    protection === 'protect and control' ? startCollector(clock, seededRandom(~seed)) : undefined;
  const instances = Array.from({ length: fault.instances }, () => {
    const options = { clock: clock.forPolicy, random, startedAtMs: 0 };
    const guard = protection === 'no agent' ? undefined : new Guard(resolveSettings(), options);
    return {
      readyAtMs: 0,
      openCallers: new OpenCallers(),
      guardFor: () => guard,
      export: guard && collector?.connect(guard),
    };
  });

  const users: UserResult[] = [];
  const arrivalsMs: number[] = [];
  function serveUser(): void {
    const instance = instances[Math.floor(random() * instances.length)];
    const user = { startMs: clock.nowMs, durationMs: userWaitsMs, ok: false };
    const trace = users.push(user);
    let attempts = 0;
    const send = (_: string, request: SimulatedRequest) => {
      const [attempt, startMs] = [++attempts, clock.nowMs];
      arrivalsMs.push(startMs);
      const fails = startMs >= outage.fromMs && startMs < outage.toMs && random() < fault.share;
      const hangs = fails && fault.hangs;
      clock.after(hangs ? request.leavesAtMs - startMs : LATENCY_MS, () => {
        if (!hangs) request.answer(fails ? { kind: 'unavailable' } : SUCCESS);
        const result = hangs ? 'abandoned' : fails ? 'error' : 'ok';
        instance.export?.(spanOf(trace, attempt, startMs, clock.nowMs, result));
      });
    };
    const caller = new Caller(instance.openCallers, user.startMs, {});
    const leaving = clock.after(userWaitsMs, () => {
      caller.leftAtMs = clock.nowMs;
      caller.close();
    });
    new SimulatedCall({ clock, random, send }, instance, call, caller, (result) => {
      clock.cancel(leaving);
      caller.close();
      if (clock.nowMs < caller.leftAtMs)
        Object.assign(user, { ok: result === 'ok', durationMs: clock.nowMs - user.startMs });
      instance.export?.(spanOf(trace, 0, user.startMs, clock.nowMs, result === 'ok' ? 'ok' : 'error'));
    }).try();
    if (clock.nowMs < endMs)
      clock.after((-Math.log(1 - random()) * CALL_EVERY_MS) / fault.instances, serveUser);
  }
  serveUser();
  clock.runUntil(endMs + userWaitsMs);

  const scorer = new Scorer({ users, arrivalsMs });
  const { load, success } = scorer.over(outage);
  return { load, success, recoveryMs: scorer.recoveryIn({ fromMs: outage.toMs, toMs: endMs }, 1) };
}

function startCollector(clock: VirtualClock, random: () => number) {
  const now = () => EPOCH_MS + clock.nowMs;
  const analysis = liveAnalysis(settingsSchema.parse({}));
  let activity = analysis.activity(now());
  const traffic = {
    activity: () => activity,
    addressesOf: (callee: string) => analysis.addressesOf(callee),
  };
  const control = new Control(
    {
      enabled: true,
      traffic,
      store: new Collection(),
      commit: () => ({}),
      retentionMs: Infinity,
      log: SILENT,
    },
    now(),
  );
  const look = () => {
    while (analysis.advance(now()));
    activity = analysis.activity(now());
    control.tick(now());
    clock.after(LOOK_MS, look);
  };
  look();

  /** Returns the instance's exporter, which like the SDK's sends a batch one second after its first span. */
  function connect(guard: Guard) {
    const agent = new Instance('api', 'protect', [DB], random);
    const connection = {
      send: (message) =>
        clock.after(CONTROL_HOP_MS, () => {
          agent.receive(message, clock.nowMs);
          guard.setOverride(agent.overrides(clock.nowMs).get(DB) ?? {}, clock.nowMs);
        }),
    };
    connection.send(control.fleet.receive(agent.next(clock.nowMs), connection, now()));
    const batch: Span[] = [];
    const tellOfRecovery = () => {
      const message = agent.recovery(guard.succeededAtMs, clock.nowMs);
      if (message) clock.after(CONTROL_HOP_MS, () => control.fleet.receive(message, connection, now()));
    };
    return (span: Span) => {
      if (span.result === 'ok') clock.after(random() * CHECK_MS, tellOfRecovery);
      if (batch.push(span) === 1) clock.after(EXPORT_MS, () => analysis.ingest(batch.splice(0), now()));
    };
  }
  return { connect };
}

const SERVED: Span = {
  ...PLAIN_SPAN,
  ...{ trace0: 1, trace1: 1, trace2: 0, trace3: 0, idHigh: 0, idLow: 1, parentHigh: 0, parentLow: 0 },
  resource: { service: 'api', namespace: '', environment: '', version: '', instance: '' },
  kind: 'server',
  startMs: EPOCH_MS,
  endMs: EPOCH_MS,
  operation: 'GET /stock',
  method: 'GET',
  requestHash: 1,
  result: 'ok',
  status: 200,
  mode: 'protect',
};

/** Attempt 0 is the request that the instance serves. */
function spanOf(
  trace: number,
  attempt: number,
  startMs: number,
  endMs: number,
  result: Span['result'],
): Span {
  const span = Object.assign(
    { ...SERVED },
    {
      trace2: trace,
      trace3: Math.imul(trace, 0x9e3779b1),
      idHigh: trace,
      idLow: attempt + 1,
      startMs: EPOCH_MS + startMs,
      endMs: EPOCH_MS + endMs,
      result,
      status: { ok: 200, error: 503 }[result] ?? -1,
    },
  );
  if (attempt === 0) return span;
  return Object.assign(span, {
    kind: 'client',
    parentHigh: trace,
    parentLow: 1,
    peer: DB,
    marker: 'agent',
    markedAttempt: attempt,
  });
}
