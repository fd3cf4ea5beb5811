import { nowMs } from '../clock.js';

/** One request as the proxy saw it. Over plain TCP that is a new connection, or a message after an answer. */
export class ProxyAttempt {
  readonly startMs = nowMs();
  endMs: number | undefined;
  /** `abandoned`: its caller hung up first. */
  outcome: 'open' | 'answered' | 'failed' | 'abandoned' = 'open';
  retryAfterMs: number | undefined;

  constructor(
    /** The same for every attempt of one call, as far as the proxy can tell. */
    readonly identity: string,
    readonly opensConnection = false,
  ) {}

  /** The first outcome stands. */
  end(outcome: Exclude<ProxyAttempt['outcome'], 'open'>): void {
    if (this.outcome !== 'open') return;
    this.outcome = outcome;
    this.endMs = nowMs();
  }
}
