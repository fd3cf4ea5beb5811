/** The largest value seen lately. When it expires, the largest seen since takes its place. */
export class RecentMaximum {
  /** A monotonic queue: each step is newer and lower than the one before it. */
  private steps: { value: number; atMs: number }[] = [];

  get value(): number {
    return this.steps[0]?.value ?? 1;
  }

  note(value: number, nowMs: number): void {
    const latest = this.steps[this.steps.length - 1];
    // Many traces settle with the same `nowMs`, and of those only the highest value needs a step.
    if (latest?.atMs === nowMs && latest.value >= value) return;
    while ((this.steps.at(-1)?.value ?? Infinity) <= value) this.steps.pop();
    this.steps.push({ value, atMs: nowMs });
    // A long run that counts down would otherwise keep every step.
    if (this.steps.length > 16) this.steps.splice(-2, 1);
  }

  expire(beforeMs: number): void {
    this.steps = this.steps.filter((step) => step.atMs >= beforeMs);
  }
}
