import { hashText } from '../../traces/hash.js';
import { type Endpoint, OTHER, type Service } from './service.js';

/** An address that answered as two services is trusted again after this long, since addresses are reused. */
const CONFLICT_MS = 600_000;
const MAX_MOVES = 8;
const MAX_CLUSTER = 64;

/** Who has answered a kind of request, so that an attempt with no server span still gets its callee's name. */
export class SeenCallee {
  private latest: Endpoint | null = null;
  private serviceChangedAtMs = -Infinity;
  private operationChangedAtMs = -Infinity;

  /** Returns whether this is the first answer. */
  note(endpoint: Endpoint, nowMs: number): boolean {
    if (endpoint === this.latest) return false;
    const isFirst = this.latest === null;
    if (this.latest) {
      this.operationChangedAtMs = nowMs;
      if (this.latest.service !== endpoint.service) this.serviceChangedAtMs = nowMs;
    }
    this.latest = endpoint;
    return isFirst;
  }

  /** The service that answers. Null if none has, or if it has changed within `CONFLICT_MS`. */
  service(nowMs: number): Service | null {
    return this.latest && nowMs - this.serviceChangedAtMs > CONFLICT_MS ? this.latest.service : null;
  }

  endpoint(nowMs: number): Endpoint | null {
    return nowMs - this.operationChangedAtMs > CONFLICT_MS ? this.latest : null;
  }

  /** Marks the endpoint that answered as in use, so that it does not expire. */
  keep(usedAtMs: number): void {
    if (this.latest) this.latest.usedAtMs = Math.max(this.latest.usedAtMs, usedAtMs);
  }
}

/** An address that clients call. */
export class Peer {
  readonly hash: number;
  /** False where the span gave no address, or it is past a limit. */
  readonly isKnown: boolean;
  readonly answers = new SeenCallee();
  /** Equal for addresses that look like instances of one service, such as `db-1:5432` and `db-2:5432`. */
  readonly family: string;
  /** Where requests went next after failing here, the latest last. */
  private readonly moves = new Set<Peer>();

  constructor(readonly address: string) {
    this.isKnown = address !== '' && address !== OTHER;
    this.hash = hashText(address);
    this.family = address.replace(/:\d+$|\d+/g, (digits) => (digits.startsWith(':') ? digits : '#'));
  }

  noteMove(to: Peer): void {
    if (this.moves.add(to).size > MAX_MOVES) this.moves.delete(this.moves.values().next().value as Peer);
  }

  /**
   * Whether a request that moves from here to `other` stays within one dependency: the addresses look alike, or requests
   * have also moved from there back to here. A fallback to another dependency goes one way only.
   */
  isClusteredWith(other: Peer): boolean {
    if (other === this) return false;
    if (other.family === this.family) return true;
    const reached = new Set([other]);
    for (const peer of reached) {
      if (peer.moves.has(this)) return true;
      if (reached.size < MAX_CLUSTER) for (const next of peer.moves) reached.add(next);
    }
    return false;
  }
}
