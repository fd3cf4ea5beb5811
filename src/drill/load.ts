/**
 * The one load generator. It is open loop: users arrive on schedule however slow the system is, as
 * real users do. A generator that waits for answers eases off just when a storm would build.
 */
import http from 'node:http';
import https from 'node:https';
import { nowMs, sleepUntil } from './clock.js';
import { seededRandom } from './random.js';
import { percentile, type UserResult } from './score.js';

interface Stage {
  perSecond: number;
  durationMs: number;
}

interface UserRequest {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  /** Its part of the traffic, relative to the others. The default is 1. */
  weight?: number;
}

export interface SentResult extends UserResult {
  url: string;
  /** The HTTP status, `timeout`, or an error code. Any status under 400 is a success. */
  outcome: string;
}

export interface LoadPlan {
  requests: UserRequest[];
  /** Changes the request for each user, such as by putting a number in its URL. */
  personalise?(request: UserRequest): UserRequest;
  stages: Stage[];
  /** How long a user waits for each attempt. Users never follow a redirect. */
  timeoutMs: number;
  /** A user retries any failure at once, up to this many attempts. The default is 1. */
  attempts?: number;
  seed: number;
  startMs: number;
  /** Stops at once. Requests in flight are dropped, and come back as `unfinishedMs`. */
  signal?: AbortSignal;
  onResult(result: SentResult): void;
}

/** If users were sent later than this, at the 99th percentile, the machine was too busy and the figures are suspect. */
export const MAX_LAG_MS = 100;

/** Evenly spaced offsets from the start. The seed sets where in its interval each stage begins. */
export function userTimesMs(stages: Stage[], seed: number): number[] {
  const random = seededRandom(seed);
  const times: number[] = [];
  let stageStartMs = 0;
  for (const { perSecond, durationMs } of stages) {
    const gapMs = 1000 / perSecond;
    for (let atMs = random() * gapMs; atMs < durationMs; atMs += gapMs) times.push(stageStartMs + atMs);
    stageStartMs += durationMs;
  }
  return times;
}

/** Resolves when every user has an answer or has given up. */
export async function sendLoad(plan: LoadPlan): Promise<{ lagP99Ms: number; unfinishedMs: number[] }> {
  const { signal } = plan;
  const random = seededRandom(~plan.seed);
  const agents = { http: new http.Agent({ keepAlive: true }), https: new https.Agent({ keepAlive: true }) };
  const closeSockets = () => {
    for (const agent of Object.values(agents)) agent.destroy();
  };
  signal?.addEventListener('abort', closeSockets);
  const persist = async (request: UserRequest) => {
    for (let attempt = 1; ; attempt++) {
      const outcome = await send(request, agents, plan.timeoutMs);
      if (Number(outcome) < 400 || attempt >= (plan.attempts ?? 1) || signal?.aborted) return outcome;
    }
  };
  const lagsMs: number[] = [];
  const unfinishedMs: number[] = [];
  const inFlight = new Set<Promise<void>>();
  for (const offsetMs of userTimesMs(plan.stages, plan.seed)) {
    const startMs = plan.startMs + offsetMs;
    await sleepUntil(startMs, signal);
    if (signal?.aborted) break;
    lagsMs.push(nowMs() - startMs);
    const request = pick(plan.requests, random());
    const visit = persist(plan.personalise?.(request) ?? request).then((outcome) => {
      inFlight.delete(visit);
      const ok = Number(outcome) < 400;
      if (signal?.aborted) unfinishedMs.push(startMs);
      else plan.onResult({ url: request.url, startMs, durationMs: nowMs() - startMs, ok, outcome });
    });
    inFlight.add(visit);
  }
  await Promise.all(inFlight);
  signal?.removeEventListener('abort', closeSockets);
  closeSockets();
  return { lagP99Ms: percentile(lagsMs, 0.99) ?? 0, unfinishedMs };
}

function pick(requests: UserRequest[], draw: number): UserRequest {
  let left = draw * requests.reduce((sum, { weight = 1 }) => sum + weight, 0);
  for (const request of requests) {
    left -= request.weight ?? 1;
    if (left < 0) return request;
  }
  return requests.at(-1) as UserRequest;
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
