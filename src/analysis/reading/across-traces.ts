/**
 * Matches retries that land in another trace: those of a client with no trace context, or with the wrong one.
 * Any popular request is soon repeated by someone else, so a match counts only where repeats follow
 * failures far more often than they follow successes.
 */
import type { Result } from '../../traces/span.js';
import { mix } from '../hash.js';
import { median } from '../lists.js';
import type { Site } from '../names/site.js';
import { type Attempt, CLOCK_GRAIN_MS, type Reading, type RetryEvidence } from './reading.js';

const MAX_WAIT_MS = 10_000;
const MAX_ATTEMPTS = 10;
/** Bounds the memory. Requests past it are not matched. */
const MAX_ROWS = 1_000_000;
const MIN_MATCHES = 5;
/** Repeats must follow at least this share of failures, and be this many times rarer after a success. */
const MIN_SHARE = 0.3;
const MIN_CONTRAST = 3;

type Match = RetryEvidence & { number: number };

/** What can follow a request: one that belongs to no inbound request, or one already known for a retry. */
const LOOSE = 1;
const RETRY = 2;
/** A marker is believed over any match. */
const MARKED = 3;

/** Numbers for each attempt, in one flat array, since there may be millions. */
const ROW = {
  start: 0,
  end: 1,
  request: 2,
  slot: 3,
  status: 4,
  result: 5,
  follows: 6,
  number: 7,
  size: 8,
} as const;
const RESULTS: Result[] = ['ok', 'error', 'abandoned', 'unreachable', 'throttled'];

export class AcrossTraces {
  private readonly rowsBySite = new Map<Site, number[]>();
  private readonly looseSites = new Set<Site>();
  private readonly failingSites = new Set<Site>();
  private rows = 0;

  /** First pass: finds out whether there is anything to match. */
  survey({ attempts }: Reading): void {
    for (const attempt of attempts) {
      if (attempt.kind !== 'call') continue;
      if (isLoose(attempt)) this.looseSites.add(attempt.site);
      if (attempt.failed && !attempt.next) this.failingSites.add(attempt.site);
    }
  }

  get promising(): boolean {
    return [...this.looseSites].some((site) => this.failingSites.has(site));
  }

  /** Second pass. */
  collect({ attempts }: Reading): void {
    for (const attempt of attempts) {
      const { site, span, retry } = attempt;
      if (attempt.denied || !this.looseSites.has(site) || !this.failingSites.has(site)) continue;
      if (attempt.seenAtCallee && !span.isRoot) continue;
      if (++this.rows > MAX_ROWS) return;
      const rows = this.rowsBySite.get(site) ?? [];
      this.rowsBySite.set(site, rows);
      const request = mix(mix(span.requestHash, span.peerHash), site.opaque ? span.detailHash : 0);
      const follows = retry?.basis === 'marker' ? MARKED : isLoose(attempt) ? LOOSE : retry ? RETRY : 0;
      const result = attempt.failed ? RESULTS.indexOf(attempt.result) : 0;
      rows.push(
        span.startMs,
        span.endMs,
        request,
        span.slot,
        attempt.status,
        result,
        follows,
        attempt.number,
      );
    }
  }

  /** By the slot of the retry's span. */
  matches(): Map<number, Match> {
    return new Map([...this.rowsBySite.values()].flatMap((rows) => [...matchRows(rows)]));
  }
}

/** It belongs to no inbound request: it begins its trace, or began after the request above it had ended. */
function isLoose({ span, node: { role, top } }: Attempt): boolean {
  if (role === 'entry') return span.isRoot;
  return top.role === 'entry' ? span.startMs > top.span.endMs + CLOCK_GRAIN_MS : top.span.isRoot;
}

function matchRows(rows: number[]): Map<number, Match> {
  const cell = (row: number, field: number) => rows[row * ROW.size + field] as number;
  const order = Uint32Array.from({ length: rows.length / ROW.size }, (_, row) => row).sort(
    (a, b) =>
      cell(a, ROW.request) - cell(b, ROW.request) ||
      cell(a, ROW.start) - cell(b, ROW.start) ||
      cell(a, ROW.end) - cell(b, ROW.end),
  );
  const matches = new Map<number, Match>();
  const failures = { seen: 0, repeated: 0 };
  const successes = { seen: 0, repeated: 0 };
  // On a fixed schedule, a slow failure leaves a shorter wait than a quick success does.
  const failedRows = Array.from(order).filter((row) => cell(row, ROW.result) > 0);
  const failureMs = median(failedRows.map((row) => cell(row, ROW.end) - cell(row, ROW.start)));
  let attempt = 1;
  for (let i = 0; i < order.length; i++) {
    const row = order[i] as number;
    const next = order[i + 1] ?? row;
    const waitMs = cell(next, ROW.start) - cell(row, ROW.end);
    const failed = cell(row, ROW.result) > 0;
    const same = next !== row && cell(next, ROW.request) === cell(row, ROW.request);
    // An overlap is no retry, but after a success it does show that others send the same request.
    const soon =
      same && (failed ? waitMs > -CLOCK_GRAIN_MS && waitMs < MAX_WAIT_MS : waitMs < MAX_WAIT_MS + failureMs);
    const follows = soon ? cell(next, ROW.follows) : 0;
    const outcomes = failed ? failures : successes;
    if (follows !== RETRY && follows !== MARKED) outcomes.seen++;
    if (follows === LOOSE) outcomes.repeated++;
    attempt = failed && follows > 0 && attempt < MAX_ATTEMPTS ? attempt + 1 : 1;
    const isKnown = follows === MARKED || (follows === RETRY && cell(next, ROW.number) === attempt);
    if (attempt > 1 && !isKnown)
      matches.set(cell(next, ROW.slot), {
        basis: 'other-trace',
        number: attempt,
        afterResult: RESULTS[cell(row, ROW.result)] ?? 'error',
        afterStatus: cell(row, ROW.status),
        waitMs: Math.max(0, waitMs),
      });
  }
  const afterFailure = failures.repeated / failures.seen;
  // Adding one keeps a handful of successes from proving that repeats never follow them.
  const afterSuccess = (successes.repeated + 1) / (successes.seen + 1);
  const convincing =
    failures.repeated >= MIN_MATCHES &&
    afterFailure >= MIN_SHARE &&
    afterFailure >= MIN_CONTRAST * afterSuccess;
  return convincing ? matches : new Map();
}
