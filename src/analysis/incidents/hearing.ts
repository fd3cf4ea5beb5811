/**
 * When the collector last heard of each of one service's seconds. Seconds carry the service's clock,
 * which may be off by minutes, and a timeout is reported long after it began. So a second is recent if
 * it lately grew, whatever time it claims. Counts that only move between flows, as a late span names
 * their operation or callee, leave the service's total as it was, and are no news.
 */
import { maxOf } from './tally.js';

export class Hearing {
  private seconds = new Map<number, { count: number; atMs: number }>();
  private newest = Number.NEGATIVE_INFINITY;

  /** Takes the service's total for each second. */
  update(counts: Map<number, number>, nowMs: number): void {
    const known = this.seconds;
    const newestBefore = this.newest;
    this.newest = Math.min(Math.floor(nowMs / 1000), maxOf([...counts.keys()], Number));
    this.seconds = new Map();
    for (const [second, count] of counts) {
      const before = known.get(second);
      // A backlog arrives all at once. Its seconds keep their distance from the newest of them.
      const ageMs = second > newestBefore ? Math.max(0, this.newest - second) * 1000 : 0;
      // Weighted counts that are taken back and added again do not come out exactly the same.
      const isNews = !before || count > before.count + 0.5;
      this.seconds.set(second, { count, atMs: isNews ? nowMs - ageMs : before.atMs });
    }
  }

  atMs(second: number): number {
    return this.seconds.get(second)?.atMs ?? Number.NEGATIVE_INFINITY;
  }
}

/** Brings the hearings of these services up to date, and forgets the others. */
export function hear(
  before: Map<string, Hearing>,
  histories: [service: string, seconds: readonly { second: number; attempts: number; denied: number }[]][],
  nowMs: number,
): Map<string, Hearing> {
  const totals = new Map<string, Map<number, number>>();
  for (const [service, seconds] of histories) {
    const counts = totals.get(service) ?? new Map<number, number>();
    totals.set(service, counts);
    for (const { second, attempts, denied } of seconds)
      counts.set(second, (counts.get(second) ?? 0) + attempts + denied);
  }
  return new Map(
    [...totals].map(([service, counts]) => {
      const hearing = before.get(service) ?? new Hearing();
      hearing.update(counts, nowMs);
      return [service, hearing];
    }),
  );
}
