/** The drill's load generator, with stages at several rates, a weighted mix of requests, and users who retry. */
import {
  type LoadPlan,
  type SentResult,
  sendLoad,
  steadyOffsetsMs,
  type UserRequest,
} from '../../dist/drill/load.js';
import { seededRandom } from '../../dist/drill/random.js';

/** `weight` is its part of the traffic, relative to the others. The default is 1. */
type WeightedRequest = UserRequest & { weight?: number };

export type MixedResult = SentResult & { url: string };

export interface MixedPlan extends Pick<LoadPlan, 'startMs' | 'timeoutMs' | 'signal'> {
  requests: WeightedRequest[];
  /** Changes the request for each user, such as by putting a number in its URL. */
  personalise?(request: UserRequest): UserRequest;
  stages: { perSecond: number; durationMs: number }[];
  /** A user retries any failure at once, up to this many attempts. The default is 1. */
  attempts?: number;
  seed: number;
  onResult(result: MixedResult): void;
}

export function sendMixedLoad({ requests, personalise, stages, attempts = 1, seed, ...plan }: MixedPlan) {
  const [randomStart, randomPick] = [seededRandom(seed), seededRandom(~seed)];
  let stageEndMs = 0;
  const offsetsMs = stages.flatMap(({ perSecond, durationMs }) => {
    const stageStartMs = stageEndMs;
    stageEndMs += durationMs;
    return steadyOffsetsMs(perSecond, durationMs, randomStart).map((ms) => stageStartMs + ms);
  });
  const picked = offsetsMs.map(() => pick(requests, randomPick()));
  return sendLoad({
    ...plan,
    offsetsMs,
    async visit(send, user) {
      const request = personalise?.(picked[user]) ?? picked[user];
      for (let attempt = 1; ; attempt++) {
        const outcome = await send(request);
        if (Number(outcome) < 400 || attempt >= attempts || plan.signal?.aborted) return outcome;
      }
    },
    onResult: (result, user) => plan.onResult({ ...result, url: picked[user].url }),
  });
}

function pick(requests: WeightedRequest[], draw: number): WeightedRequest {
  let left = draw * requests.reduce((sum, { weight = 1 }) => sum + weight, 0);
  for (const request of requests) {
    left -= request.weight ?? 1;
    if (left < 0) return request;
  }
  return requests.at(-1);
}
