/** Counts a process's unanswered requests and unfinished jobs, to tell whether one may be waiting for another's call. */
export class OpenRequests {
  private open = 0;
  /** Those with no call of their own under way. */
  private idle = 0;

  opened(): void {
    this.open++;
    this.idle++;
  }

  firstCallBegan(): void {
    this.idle--;
  }

  lastCallEnded(): void {
    this.idle++;
  }

  closed(wasIdle: boolean): void {
    this.open--;
    if (wasIdle) this.idle--;
  }

  /** `Caller.mayBeShared`, for a request that is itself among these if it `isOpen`. */
  mayShareWith(isOpen: boolean, isLikely: boolean): boolean {
    return isLikely ? this.idle > 0 : this.open > Number(isOpen);
  }
}
