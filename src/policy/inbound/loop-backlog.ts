/**
 * Work that burns CPU never has two requests in flight: its queue is in the kernel, where a concurrency limit
 * cannot see it. It shows in two ways. Requests on open connections wait through a long turn of the event
 * loop. And since Node accepts one connection a turn, every turn brings a new one while the listen queue stands.
 */

const ENTER_WAIT_MS = 500;
const ENTER_ACCEPTING_MS = 1500;
/** One long task is not an overload. */
const FEWEST_IN_TURN = 4;
const WAIT_MS = 100;
/** How long the listen queue may stand before everything is refused to empty it. */
const ACCEPTING_MS = 250;
/** If refusing has not emptied the listen queue in this time, requests are served again for `ACCEPTING_MS`. */
const LONGEST_DRAIN_MS = 3000;
/** A request is read in the turn after its connection is accepted. */
const QUIET_TURNS = 2;
const REVIEW_MS = 1000;
/** The overload lasts while more than this share of requests is refused. Bursts alone refuse less. */
const OVERLOAD_SHARE = 0.15;

export class LoopBacklog {
  private turn: { startMs: number; requests: number } | undefined;
  private accepting: { sinceMs: number; quietTurns: number } | undefined;
  private overload: { reviewAtMs: number; requests: number; refused: number } | undefined;
  private isWatching = false;

  /** `afterTurn` calls back once the event loop has polled for input again. */
  constructor(private readonly afterTurn: (act: () => void) => void) {}

  /** The least that a request which arrives now has waited behind others. */
  waitedMs(nowMs: number): number {
    return nowMs - (this.turn?.startMs ?? nowMs);
  }

  /** `share` is the part of the allowed wait that this request's priority gets. */
  admits(isNewConnection: boolean, share: number, nowMs: number): boolean {
    this.turn ??= { startMs: nowMs, requests: 0 };
    this.turn.requests++;
    if (isNewConnection) this.accepting = { sinceMs: this.accepting?.sinceMs ?? nowMs, quietTurns: 0 };
    this.watch();

    const waitedMs = this.waitedMs(nowMs);
    const { accepting, overload } = this;
    if (overload && nowMs >= overload.reviewAtMs) {
      const goesOn =
        overload.refused > overload.requests * OVERLOAD_SHARE && nowMs < overload.reviewAtMs + REVIEW_MS;
      this.overload = goesOn ? newOverload(nowMs) : undefined;
    }
    if (!this.overload) {
      const isQueued = waitedMs > ENTER_WAIT_MS && this.turn.requests >= FEWEST_IN_TURN;
      if (!isQueued && nowMs - (accepting?.sinceMs ?? nowMs) <= ENTER_ACCEPTING_MS) return true;
      this.overload = newOverload(nowMs);
      if (accepting) accepting.sinceMs = nowMs - ACCEPTING_MS;
    }
    if (accepting && nowMs - accepting.sinceMs > ACCEPTING_MS + LONGEST_DRAIN_MS) accepting.sinceMs = nowMs;
    const isDraining = accepting !== undefined && nowMs - accepting.sinceMs >= ACCEPTING_MS * share;
    const admits = !isDraining && waitedMs <= WAIT_MS * share;
    this.overload.requests++;
    if (!admits) this.overload.refused++;
    return admits;
  }

  private watch(): void {
    if (this.isWatching) return;
    this.isWatching = true;
    this.afterTurn(() => {
      this.isWatching = false;
      this.turn = undefined;
      if (this.accepting && ++this.accepting.quietTurns > QUIET_TURNS) this.accepting = undefined;
      if (this.accepting) this.watch();
    });
  }
}

function newOverload(nowMs: number) {
  return { reviewAtMs: nowMs + REVIEW_MS, requests: 0, refused: 0 };
}
