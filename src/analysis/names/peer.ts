import { hashText } from '../../traces/hash.js';
import { type Endpoint, OTHER, type Service } from './service.js';

/** An address that answered as two services is trusted again after this long, since addresses are reused. */
const CONFLICT_MS = 600_000;

/** Who has answered a kind of request, so that an attempt with no server span still gets its callee's name. */
export class Answers {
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

  /** Null unless it has always been the same one. */
  service(nowMs: number): Service | null {
    return this.latest && nowMs - this.serviceChangedAtMs > CONFLICT_MS ? this.latest.service : null;
  }

  endpoint(nowMs: number): Endpoint | null {
    return nowMs - this.operationChangedAtMs > CONFLICT_MS ? this.latest : null;
  }

  /** Stops what it refers to from expiring. */
  keep(usedAtMs: number): void {
    if (this.latest) this.latest.usedAtMs = Math.max(this.latest.usedAtMs, usedAtMs);
  }
}

/** An address that clients call. */
export class Peer {
  readonly hash: number;
  /** Equal for addresses that look like instances of one service, such as `db-1:5432` and `db-2:5432`. */
  readonly family: string;
  /** False where the span gave no address, or it is past a limit. */
  readonly isKnown: boolean;
  readonly answers = new Answers();

  constructor(readonly address: string) {
    this.isKnown = address !== '' && address !== OTHER;
    this.hash = hashText(address);
    this.family = address.replace(/:\d+$|\d+/g, (digits) => (digits.startsWith(':') ? digits : '#'));
  }
}
