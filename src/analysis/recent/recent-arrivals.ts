import type { Arrivals } from '../activity.js';
import type { Node } from '../attempts/node.js';
import { CLOCK_GRAIN_MS } from '../attempts/roles.js';
import type { Tree } from '../attempts/tree.js';
import type { Endpoint } from '../names/service.js';
import { ARRIVAL_BITS, COUNTED } from './counted.js';
import { isCurrent, Seconds, secondOf } from './seconds.js';

/** A request that ends sooner, with a call still running, has left that call to finish in the background. */
const MIN_PATIENCE_MS = 250;

interface Door {
  seconds: Seconds<Arrivals['seconds'][number]>;
  exampleTraceId: string;
}

/** The provisional counts of the requests that begin traces. */
export class RecentArrivals {
  private readonly doors = new Map<Endpoint, Door>();

  update(tree: Tree, nowMs: number): void {
    const left = leftByUsers(tree);
    for (const node of tree.nodes) {
      const before = node.counted & ARRIVAL_BITS;
      const arrived = isArrival(node) && isCurrent(node.startMs, nowMs);
      const failed = arrived && (node.failed || left?.has(node));
      const counted = (arrived ? COUNTED.arrival : 0) | (failed ? COUNTED.failedArrival : 0);
      if (counted === before) continue;
      node.counted ^= before ^ counted;
      const door = this.doorOf(node.site.endpoint);
      const second = secondOf(node.startMs);
      const stale = before === 0 ? null : door.seconds.find(second);
      if (stale) {
        stale.requests -= node.weight;
        if (before & COUNTED.failedArrival) stale.failures -= node.weight;
      }
      if (!arrived) continue;
      const fresh = door.seconds.findOrAdd(second, nowMs);
      fresh.requests += node.weight;
      if (!failed) continue;
      if (fresh.failures === 0) door.exampleTraceId = tree.traceId;
      fresh.failures += node.weight;
    }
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

function isArrival(node: Node): boolean {
  if (node.parent) return false;
  if (node.isRoot)
    return node.role === 'entry'
      ? node.site.kind !== 'internal' || node.firstChild !== null
      : node.answers + node.innerClients > 0;
  return node.isFromOutside;
}

/** Stock instrumentation reports 200 when the client hangs up. The sign is a call that was still failing at that moment. */
function leftByUsers(tree: Tree): Set<Node> | null {
  let entries: Set<Node> | null = null;
  for (const first of tree.attempts) {
    const entry = first.top;
    if (!first.failed || first.isRetry || entry.parent || first.startMs > entry.endMs - MIN_PATIENCE_MS)
      continue;
    let last = first;
    while (last.next) last = last.next;
    if (entry === first || last.endMs <= entry.endMs + CLOCK_GRAIN_MS) continue;
    entries ??= new Set();
    entries.add(entry);
  }
  return entries;
}
