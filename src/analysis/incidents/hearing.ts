/**
 * When the collector last heard of each of one service's seconds. Seconds carry the service's clock,
 * which may be off by minutes, and a timeout is reported long after it began. So a second is recent if
 * it lately grew, whatever time it claims. Counts that only move between flows, as a late span names
 * their operation or callee, leave the service's total as it was, and are no news.
 */
import type { FlowSecond } from '../activity.js';
import { groupBy, maxOf } from '../lists.js';
import { tries } from './tally.js';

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

/** The seconds of one of a service's flows or entries. */
export interface Report {
  service: string;
  seconds: readonly FlowSecond[];
  addedAtMs: number;
}

/** Brings the hearings of these services up to date, and forgets the others. */
export function hear(before: Map<string, Hearing>, reports: Report[], nowMs: number): Map<string, Hearing> {
  const hearings = new Map<string, Hearing>();
  for (const [service, own] of groupBy(reports, (report) => report.service)) {
    const counts = new Map<number, number>();
    for (const { seconds } of own)
      for (const tally of seconds) counts.set(tally.second, (counts.get(tally.second) ?? 0) + tries(tally));
    const known = before.get(service);
    const hearing = known ?? new Hearing();
    // A service that has only now drawn attention may have fallen silent some time ago.
    hearing.update(counts, known ? nowMs : maxOf(own, (report) => report.addedAtMs));
    hearings.set(service, hearing);
  }
  return hearings;
}
