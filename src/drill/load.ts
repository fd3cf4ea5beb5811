/**
 * Sends users' requests. The load is open loop: users arrive on schedule however slow the system is, as
 * real users do. A generator that waits for answers eases off just when a storm would build.
 */
import http from 'node:http';
import https from 'node:https';
import { nowMs, sleepUntil } from './clock.js';
import { percentile, type UserResult } from './score.js';

export interface UserRequest {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

export interface SentResult extends UserResult {
  /** The HTTP status, `timeout`, or an error code. Any status under 400 is a success. */
  outcome: string;
}

export interface LoadPlan {
  /** When each user arrives, in order, counted from `startMs`. */
  offsetsMs: number[];
  startMs: number;
  /** What one user does. `send` makes a request, follows no redirect, and resolves to its outcome. */
  visit(send: (request: UserRequest) => Promise<string>, user: number): Promise<string>;
  /** How long a user waits for each answer. */
  timeoutMs: number;
  /** Stops at once. Requests in flight are dropped, and come back as `unfinishedMs`. */
  signal?: AbortSignal;
  onResult(result: SentResult, user: number): void;
}

/** If users were sent later than this, at the 99th percentile, the machine was too busy and the figures are suspect. */
export const MAX_LAG_MS = 100;

/** Evenly spaced offsets. `random` places the first one within its interval. */
export function steadyOffsetsMs(perSecond: number, durationMs: number, random: () => number): number[] {
  const offsetsMs: number[] = [];
  const gapMs = 1000 / perSecond;
  for (let atMs = random() * gapMs; atMs < durationMs; atMs += gapMs) offsetsMs.push(atMs);
  return offsetsMs;
}

/** Resolves when every user has an answer or has given up. */
export async function sendLoad(plan: LoadPlan): Promise<{ lagP99Ms: number; unfinishedMs: number[] }> {
  const { signal } = plan;
  const agents = { http: new http.Agent({ keepAlive: true }), https: new https.Agent({ keepAlive: true }) };
  const closeSockets = () => {
    for (const agent of Object.values(agents)) agent.destroy();
  };
  signal?.addEventListener('abort', closeSockets);
  const sendOne = (request: UserRequest) => send(request, agents, plan.timeoutMs);
  const lagsMs: number[] = [];
  const unfinishedMs: number[] = [];
  const inFlight = new Set<Promise<void>>();
  for (const [user, offsetMs] of plan.offsetsMs.entries()) {
    const startMs = plan.startMs + offsetMs;
    await sleepUntil(startMs, signal);
    if (signal?.aborted) break;
    lagsMs.push(nowMs() - startMs);
    const visit = plan.visit(sendOne, user).then((outcome) => {
      inFlight.delete(visit);
      const ok = Number(outcome) < 400;
      if (signal?.aborted) unfinishedMs.push(startMs);
      else plan.onResult({ startMs, durationMs: nowMs() - startMs, ok, outcome }, user);
    });
    inFlight.add(visit);
  }
  await Promise.all(inFlight);
  signal?.removeEventListener('abort', closeSockets);
  closeSockets();
  return { lagP99Ms: percentile(lagsMs, 0.99) ?? 0, unfinishedMs };
}

function send(
  { url, method, headers, body }: UserRequest,
  agents: { http: http.Agent; https: https.Agent },
  timeoutMs: number,
): Promise<string> {
  return new Promise((resolve) => {
    const target = new URL(url);
    const request =
      target.protocol === 'https:'
        ? https.request(target, { method, headers, agent: agents.https })
        : http.request(target, { method, headers, agent: agents.http });
    const timer = setTimeout(() => {
      resolve('timeout');
      request.destroy();
    }, timeoutMs);
    const finish = (outcome: string) => {
      clearTimeout(timer);
      resolve(outcome);
    };
    const fail = (error: NodeJS.ErrnoException) => finish(error.code ?? 'error');
    request.on('error', fail).on('response', (response) => {
      response.on('error', fail).on('end', () => finish(String(response.statusCode)));
      response.resume();
    });
    request.end(body);
  });
}
