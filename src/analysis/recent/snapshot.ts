import type { Activity, Arrivals, Deployment, Flow } from '../activity.js';
import type { Endpoint } from '../names/service.js';
import type { TrafficLog } from './traffic-log.js';

/** A flow or an entry that has been idle for this long is left out. */
const SHOWN_MS = 120_000;

/** Its lists are made when first read, since a look at a healthy estate needs none of them. */
export class Snapshot implements Activity {
  private knownFlows: Flow[] | undefined;

  constructor(
    readonly log: TrafficLog,
    private readonly nowMs: number,
  ) {}

  /** The counts in it are live: they change with the next spans. */
  get flows(): Flow[] {
    this.knownFlows ??= this.listFlows();
    return this.knownFlows;
  }

  get arrivals(): Arrivals[] {
    return [...this.log.services.values()]
      .flatMap(({ entries }) => [...entries.values()])
      .filter(({ volume }) => this.nowMs - volume.addedAtMs <= SHOWN_MS)
      .map(({ volume: { rows, addedAtMs } }) => ({
        seconds: rows.map(({ second, all }) => ({ second, requests: all })),
        addedAtMs,
      }));
  }

  get deployments(): Deployment[] {
    return this.log.deployments.snapshot();
  }

  private listFlows(): Flow[] {
    const downstream = new Map<Endpoint, number[]>();
    const downstreamOf = (endpoint: Endpoint) => {
      const ids = downstream.get(endpoint) ?? [];
      downstream.set(endpoint, ids);
      return ids;
    };
    const flows: Flow[] = [];
    for (const [{ id, from, to, edge }, { load }] of this.log.flows) {
      load.expire(this.nowMs - SHOWN_MS);
      const seconds = load.rows.filter(({ attempts, denied }) => attempts > 0 || denied > 0);
      if (seconds.length === 0) continue;
      downstreamOf(from).push(id);
      const { kind, caller, callee } = edge;
      flows.push({
        id,
        kind,
        caller,
        callee,
        downstream: downstreamOf(to),
        seconds,
        addedAtMs: load.addedAtMs,
      });
    }
    return flows;
  }
}
