/** Simulated users. Like the real load generator's, they arrive whatever happens and never retry. */
import { steadyOffsetsMs } from '../load.js';
import { seededRandom } from '../random.js';
import type { UserResult } from '../score.js';
import { NETWORK_MS, type SimulatedRequest, type World } from './model.js';
import type { Topology } from './topology.js';

/** The results fill in as the clock runs. */
export function sendUsers(topology: Topology, world: World, seed: number): UserResult[] {
  const { clock } = world;
  const { to, timeout } = topology.users;
  const users = arrivalTimesMs(topology, seed).map((startMs) => ({
    startMs,
    durationMs: timeout,
    ok: false,
  }));
  // Each user's arrival sets the timer for the next. Setting them all at once would put a million in the clock's heap.
  const plan = (index: number) => {
    const user = users[index];
    if (!user) return;
    clock.after(user.startMs - clock.nowMs, () => {
      const request: SimulatedRequest = {
        timeoutMs: Number.POSITIVE_INFINITY,
        insideRetry: false,
        leavesAtMs: user.startMs + timeout,
        answer({ kind }) {
          if (clock.nowMs >= request.leavesAtMs) return;
          user.ok = kind === 'success';
          user.durationMs = clock.nowMs + NETWORK_MS - user.startMs;
        },
      };
      world.send(to, request);
      plan(index + 1);
    });
  };
  plan(0);
  return users;
}

/** In order. The times do not draw on the world's random source, so every variant meets the same users. */
function arrivalTimesMs({ users, duration }: Topology, seed: number): number[] {
  const random = seededRandom(~seed);
  const steady = steadyOffsetsMs(users.perSecond, duration, seededRandom(seed));
  const times = users.arrivals === 'steady' ? steady : steady.map(() => random() * duration);
  const burst = users.burst ? new Array<number>(users.burst.count).fill(users.burst.at) : [];
  return times.concat(burst).sort((a, b) => a - b);
}
