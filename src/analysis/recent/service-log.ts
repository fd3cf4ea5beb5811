/** The last few minutes of one service: its traffic, and the failures that it is to blame for. */
import type { FlowSecond } from '../activity.js';
import type { GraphFlow } from '../graph/graph.js';
import { sumOf } from '../lists.js';
import type { Endpoint, Service } from '../names/service.js';
import { CLOCK_GRAIN_MS, type SeenAttempt } from '../reading/reading.js';
import { Failures } from './failures.js';
import { Seconds, Volume } from './seconds.js';

const MAX_ADDRESSES = 20;
const MAX_ALIASES = 200;
/** Caps the typical failure's lead in the vote, so that this many failures of another kind always replace it. */
const MAX_LEAD = 20;
/**
 * A service fails silently (with errors inside 200s, say) while at least `traces` of the last `seconds` show it, and
 * they come to `share` of its successes since the first.
 */
const SILENT = { seconds: 30, traces: 2, share: 0.05 };

export class FailureRow extends Failures {
  /** When a failing trace was last added to this second's row, or one of its traces gained a failed attempt. */
  grewAtMs = -Infinity;

  constructor(readonly second: number) {
    super();
  }
}

export interface FlowLog {
  /** The flow's tries, by the second in which their trace reached the collector. */
  readonly volume: Volume;
  /** The same tries by their own start, for charts and rates. */
  readonly load: Seconds<FlowSecond>;
  readonly caller: ServiceLog;
  readonly callee: ServiceLog;
}

export type TypicalFailure = Pick<SeenAttempt, 'site' | 'result' | 'status'> &
  Pick<SeenAttempt['span'], 'cause'>;

export class ServiceLog {
  readonly failures = new Seconds((second) => new FailureRow(second));
  /** The tries that this service is sent, and the requests that it gets from outside. */
  readonly volume = new Volume();
  readonly flowsIn = new Map<GraphFlow, FlowLog>();
  readonly flowsOut = new Set<FlowLog>();
  /** This service's routes and jobs at which traces begin. */
  readonly entries = new Map<Endpoint, { volume: Volume; background: boolean }>();
  /** The addresses at which calls to it have failed. */
  readonly addresses = new Set<string>();
  /** Names of its cluster. Two services that share one are one dependency, unless both are traced. */
  readonly aliases = new Set<string>();
  /** How most of the latest failed attempts on this service ended, by Boyer and Moore's majority vote. */
  typical: TypicalFailure | null = null;
  /** The recent trace with the most failed attempts on this service. */
  example = { traceId: '', attempts: 0, atMs: -Infinity };
  /**
   * The least time from the end of one of its calls, by its clock, to the collector's counting it, in this period and
   * the last. That is its export delay plus the skew between the two clocks.
   */
  lagMs = Infinity;
  earlierLagMs = Infinity;
  private typicalLead = 0;

  constructor(readonly service: Service) {}

  callees(): ServiceLog[] {
    const used = [...this.flowsOut].filter(({ volume }) => volume.rows.some(({ all }) => all > 0));
    return [...new Set(used.map(({ callee }) => callee))];
  }

  failsSilently(nowSecond: number): boolean {
    const rows = this.failures.between(nowSecond - SILENT.seconds).filter(({ traces }) => traces.silent > 0);
    if (!rows[0] || sumOf(rows, ({ traces }) => traces.silent) < SILENT.traces) return false;
    const weighted = sumOf(rows, ({ traces }) => (traces.silent * traces.weight) / traces.failing);
    return weighted >= SILENT.share * this.volume.total(rows[0].second).ok;
  }

  /** Learns how and at which address this service failed. `neighbour` is the failure before it in the same trace. */
  noteFailure(attempt: SeenAttempt, neighbour?: SeenAttempt): void {
    const { site, result, status, span } = attempt;
    if (attempt.failed && !attempt.denied) {
      const isTypical = this.typical?.result === result && this.typical.status === status;
      if (isTypical) this.typicalLead = Math.min(MAX_LEAD, this.typicalLead + 1);
      else if (this.typicalLead > 0) this.typicalLead--;
      else this.typical = { site, result, status, cause: span.cause };
    }
    if (!site.peer.isKnown || this.aliases.size >= MAX_ALIASES) return;
    if (this.addresses.size < MAX_ADDRESSES) this.addresses.add(site.peer.address);
    this.aliases.add(site.peer.address);
    if (!this.service.traced) for (const alias of clusterAliases(attempt, neighbour)) this.aliases.add(alias);
  }
}

/** What the nodes of a cluster share: retries that move between them, an entry of the agent's file, or a numbered name. */
function clusterAliases(attempt: SeenAttempt, neighbour?: SeenAttempt): string[] {
  const { site } = attempt;
  // The reading may not yet take a move for a retry. If both addresses fail the same request, they are one fault anyway.
  const previous = attempt.previous ?? (neighbour && isSameRequest(attempt, neighbour) ? neighbour : null);
  const { peer, configuredName, service: caller } = site;
  // `db-2:5432` is a node of `db-#:5432` for every caller. Addresses such as `10.0.0.2:443` are so only for one.
  const isNumbered = peer.family.indexOf('#') === peer.family.lastIndexOf('#');
  return [
    previous?.site.peer.isKnown ? previous.site.peer.address : peer.address,
    isNumbered ? peer.family : `${caller.id} ${peer.family}`,
    configuredName ? `${caller.id} ${configuredName}` : peer.address,
  ];
}

/** Whether the two ask for the same thing, one after the other, for one inbound request. */
function isSameRequest(a: SeenAttempt, b: SeenAttempt): boolean {
  const isInTurn =
    a.span.startMs >= b.span.endMs - CLOCK_GRAIN_MS || b.span.startMs >= a.span.endMs - CLOCK_GRAIN_MS;
  return a.inbound === b.inbound && a.span.requestHash === b.span.requestHash && isInTurn;
}
