/** Takes a running system through a drill's phases, and keeps what happened. */

import { UsageError } from '../../conventions/usage-error.js';
import { nowMs, sleepUntil } from '../clock.js';
import { type LoadPlan, type SentResult, sendLoad, steadyOffsetsMs } from '../load.js';
import type { ProxyAttempt } from '../proxy/attempt.js';
import type { FaultProxy } from '../proxy/proxy.js';
import { seededRandom } from '../random.js';
import { type Observations, phaseAt, type RunPhase } from '../score.js';
import { type Drill, faultPhaseMs } from './drill-file.js';
import { faultPeriodsOf, faultSteps } from './schedule.js';

export interface Progress {
  second: number;
  phase: RunPhase;
  arrivals: number;
  /** Users whose request ended in this second. */
  succeeded: number;
  failed: number;
}

interface DrillContext {
  proxy: FaultProxy;
  /** The proxy adds to this as the drill runs. */
  attempts: ProxyAttempt[];
  seed: number;
  signal: AbortSignal;
  onNote(text: string): void;
  onSecond(progress: Progress): void;
}

export interface DrillRecording extends Pick<Observations, 'startMs' | 'endMs' | 'unfinishedMs'> {
  users: SentResult[];
  attempts: ProxyAttempt[];
  /** The attempts made for the one user of the solo phase, if it ran. */
  soloAttempts?: ProxyAttempt[];
  lagP99Ms: number;
  /** When the last user had an answer or gave up. */
  finishedMs: number;
  interrupted: boolean;
}

/** Null if interrupted before the baseline. Throws a UsageError, with no fault injected, if the system is not healthy. */
export async function runDrill(drill: Drill, context: DrillContext): Promise<DrillRecording | null> {
  const { proxy, attempts } = context;
  const unhealthy = new AbortController();
  const signal = AbortSignal.any([context.signal, unhealthy.signal]);
  const send = userSender(drill, signal);
  await waitUntilReady(drill, context, send);
  if (signal.aborted) return null;

  attempts.length = 0;
  const startMs = nowMs();
  const faultStartMs = startMs + drill.baseline;
  const endMs = faultStartMs + faultPhaseMs(drill) + drill.recovery;
  const users: SentResult[] = [];

  const injectOnSchedule = async () => {
    await sleepUntil(faultStartMs, signal);
    const failed = users.filter(({ ok }) => !ok);
    if (failed.length > users.length / 2)
      unhealthy.abort(
        `${failed.length} of ${users.length} users failed (${failed[0]?.outcome}) before any fault`,
      );
    if (attempts.length === 0) unhealthy.abort('no request reached the proxy during the baseline');
    for (const { offsetMs, faults } of faultSteps(drill.faults)) {
      await sleepUntil(faultStartMs + offsetMs, signal);
      proxy.inject(signal.aborted ? [] : faults);
    }
  };
  const reportEachSecond = async () => {
    for (let second = 0, arrived = 0, ended = 0; startMs + second * 1000 < endMs; second++) {
      await sleepUntil(startMs + (second + 1) * 1000, signal);
      if (signal.aborted) return;
      const succeeded = users.slice(ended).filter(({ ok }) => ok).length;
      const phase = phaseAt(startMs + second * 1000 + 500, faultPeriodsOf(drill, startMs, endMs));
      const failed = users.length - ended - succeeded;
      context.onSecond({ second, phase, arrivals: attempts.length - arrived, succeeded, failed });
      [arrived, ended] = [attempts.length, users.length];
    }
  };
  const [{ lagP99Ms, unfinishedMs }] = await Promise.all([
    send(steadyOffsetsMs(drill.users.perSecond, endMs - startMs, seededRandom(context.seed)), startMs, users),
    injectOnSchedule(),
    reportEachSecond(),
  ]);
  if (unhealthy.signal.aborted && !context.signal.aborted)
    throw new UsageError(
      `Stopped with nothing injected: ${unhealthy.signal.reason}. A drill needs a healthy system.`,
    );

  const finishedMs = nowMs();
  const recording = {
    users,
    unfinishedMs,
    attempts: attempts.slice(),
    lagP99Ms,
    finishedMs,
    startMs,
    // An interrupted run is cut to whole seconds, since a part of one would be drawn as a fall in load.
    endMs: finishedMs < endMs && signal.aborted ? finishedMs - ((finishedMs - startMs) % 1000) : endMs,
  };
  const soloAttempts =
    drill.solo && !signal.aborted ? await runSolo(drill, drill.solo, context, send) : undefined;
  return { ...recording, soloAttempts, interrupted: signal.aborted };
}

type Send = ReturnType<typeof userSender>;
const ONE_USER = [0];

/** `{n}` counts on across phases, so that no two users share an idempotency key. */
function userSender({ users }: Drill, signal: AbortSignal) {
  const { url, method, headers = {}, body, timeout: timeoutMs } = users;
  let n = 0;
  const visit: LoadPlan['visit'] = (send) => {
    const number = String(++n);
    const fill = (text: string) => text.replaceAll('{n}', number);
    const filled = Object.entries(headers).map(([name, value]) => [name, fill(value)]);
    return send({ url: fill(url), method, headers: Object.fromEntries(filled), body: body && fill(body) });
  };
  return (offsetsMs: number[], startMs: number, results: SentResult[]) =>
    sendLoad({ offsetsMs, startMs, visit, timeoutMs, signal, onResult: (result) => results.push(result) });
}

/** Waits until a user succeeds through the proxy, so that the services may be started after the drill. */
async function waitUntilReady(drill: Drill, context: DrillContext, send: Send): Promise<void> {
  const giveUpMs = nowMs() + drill.wait;
  for (let noted = ''; !context.signal.aborted; await sleepUntil(nowMs() + 1000, context.signal)) {
    const results: SentResult[] = [];
    context.attempts.length = 0;
    await send(ONE_USER, nowMs(), results);
    const [user] = results;
    if (!user || (user.ok && context.attempts.length > 0)) return;
    let problem = `users.url answers, but no request reaches the proxy. Point the calling service at ${context.proxy.address}.`;
    if (!user.ok)
      problem = context.attempts.some(({ outcome }) => outcome === 'failed')
        ? `users.url fails (${user.outcome}), and so does proxy.upstream. Check that the dependency is running there.`
        : `users.url fails (${user.outcome}). Check that the service is running and calls ${context.proxy.address}.`;
    if (nowMs() >= giveUpMs) throw new UsageError(`Gave up with nothing injected: ${problem}`);
    if (problem !== noted) context.onNote(`Waiting: ${problem}`);
    noted = problem;
  }
}

/** With one user alone, every attempt at the proxy belongs to that user, whatever the protocol. */
async function runSolo(
  drill: Drill,
  soloMs: number,
  context: DrillContext,
  send: Send,
): Promise<ProxyAttempt[]> {
  context.onNote('Solo: the first fault again, on one user alone, to time the waits between attempts.');
  const [first] = faultSteps(drill.faults);
  const endMs = nowMs() + soloMs;
  context.attempts.length = 0;
  context.proxy.inject(first?.faults.map((fault) => ({ ...fault, share: 1 })) ?? []);
  const user = send(ONE_USER, nowMs(), []);
  await sleepUntil(endMs, context.signal);
  const attempts = context.attempts.slice();
  context.proxy.inject([]);
  await user;
  return attempts;
}
