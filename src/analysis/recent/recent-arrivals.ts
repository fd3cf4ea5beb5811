import type { Arrivals } from '../activity.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { CountedRequest } from '../counting/counted.js';
import type { Endpoint } from '../names/service.js';
import { Seconds, secondOf } from './seconds.js';

interface Door {
  seconds: Seconds<Arrivals['seconds'][number]>;
  exampleTraceId: string;
}

/** The provisional counts of the requests that begin traces. */
export class RecentArrivals {
  private readonly doors = new Map<Endpoint, Door>();

  count(request: CountedRequest, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    const door = this.doorOf(request.endpoint);
    const second = secondOf(request.startMs);
    const counts = sign > 0 ? door.seconds.findOrAdd(second, nowMs) : door.seconds.find(second);
    if (!counts) return;
    counts.requests += sign * request.weight;
    if (!request.failed) return;
    if (counts.failures === 0) door.exampleTraceId = trace.id;
    counts.failures += sign * request.weight;
  }

  snapshot(nowMs: number): Arrivals[] {
    this.expire(nowMs);
    return [...this.doors]
      .map(([{ service, operation }, { seconds, exampleTraceId }]) => ({
        service: service.name,
        operation,
        exampleTraceId,
        seconds: seconds.counts.filter((counts) => counts.requests > 0),
        addedAtMs: seconds.addedAtMs,
      }))
      .filter((arrivals) => arrivals.seconds.length > 0);
  }

  expire(nowMs: number): void {
    for (const [endpoint, { seconds }] of this.doors) {
      seconds.expire(nowMs);
      if (seconds.counts.length === 0) this.doors.delete(endpoint);
    }
  }

  private doorOf(endpoint: Endpoint): Door {
    let door = this.doors.get(endpoint);
    if (!door) {
      door = { seconds: new Seconds((second) => ({ second, requests: 0, failures: 0 })), exampleTraceId: '' };
      this.doors.set(endpoint, door);
    }
    return door;
  }
}
