/**
 * Matches retries that land in another trace: those of a client with no trace context, or with the wrong one.
 * Any popular request is soon repeated by someone else, so a match counts only where repeats follow
 * failures far more often than they follow successes.
 */
import type { Result } from '../../traces/span.js';
import { mix } from '../hash.js';
import { median } from '../lists.js';
import type { Site } from '../names/site.js';
import type { Node } from './node.js';
import { CLOCK_GRAIN_MS } from './roles.js';
import type { Tree } from './tree.js';

const MAX_WAIT_MS = 10_000;
const MAX_ATTEMPTS = 10;
/** Bounds the memory. Requests past it are not matched. */
const MAX_ROWS = 1_000_000;
const MIN_MATCHES = 5;
/** Repeats must follow at least this share of failures, and be this many times rarer after a success. */
const MIN_SHARE = 0.3;
const MIN_CONTRAST = 3;

interface Match {
  attempt: number;
  afterResult: Result;
  afterStatus: number;
  waitMs: number;
}

/** What can follow a request: one that belongs to no inbound request, or one already known for a retry. */
const LOOSE = 1;
const RETRY = 2;

/** Numbers for each attempt, in one flat array, since there may be millions. */
const ROW = { start: 0, end: 1, request: 2, slot: 3, status: 4, result: 5, follows: 6, size: 7 } as const;
const RESULTS: Result[] = ['ok', 'error', 'abandoned', 'unreachable', 'throttled'];

export class AcrossTraces {
  private readonly rowsBySite = new Map<Site, number[]>();
  private readonly looseSites = new Set<Site>();
  private readonly failingSites = new Set<Site>();
  private readonly matches = new Map<number, Match>();

  private rows = 0;

  /** First pass: finds out whether there is anything to match. */
  survey(tree: Tree): void {
    for (const node of tree.attempts) {
      if (isLoose(node)) this.looseSites.add(node.site);
      if (node.failed && !node.next) this.failingSites.add(node.site);
    }
  }

  get promising(): boolean {
    return [...this.looseSites].some((site) => this.failingSites.has(site));
  }

  /** Second pass. */
  collect(tree: Tree): void {
    for (const node of tree.attempts) {
      const { site } = node;
      if (node.denied || !this.looseSites.has(site) || !this.failingSites.has(site)) continue;
      if (node.role === 'entry' && !node.isRoot) continue;
      if (++this.rows > MAX_ROWS) return;
      const rows = this.rowsBySite.get(site) ?? [];
      this.rowsBySite.set(site, rows);
      const request = mix(mix(node.requestHash, node.peerHash), site.opaque ? node.detailHash : 0);
      const follows = isLoose(node) ? LOOSE : node.isRetry ? RETRY : 0;
      const result = node.failed ? RESULTS.indexOf(node.result) : 0;
      rows.push(node.startMs, node.endMs, request, node.slot, node.status, result, follows);
    }
  }

  match(): void {
    for (const rows of this.rowsBySite.values())
      for (const [slot, match] of matchRows(rows)) this.matches.set(slot, match);
    this.rowsBySite.clear();
  }

  /** Overrides what the trace alone suggested, since its spans may belong to other requests. */
  apply(tree: Tree): void {
    if (this.matches.size === 0) return;
    for (const node of tree.attempts) {
      const match = this.matches.get(node.slot);
      if (
        !match ||
        node.basis === 'marker' ||
        (node.isRetry && node.attempt === match.attempt && !isLoose(node))
      )
        continue;
      node.attempt = match.attempt;
      node.afterResult = match.afterResult;
      node.afterStatus = match.afterStatus;
      node.basis = 'other-trace';
      node.previous = null;
      node.waitMs = match.waitMs;
    }
  }
}

/** It belongs to no inbound request: it begins its trace, or began after the request above it had ended. */
function isLoose(node: Node): boolean {
  if (node.role === 'entry') return node.isRoot;
  const { top } = node;
  return top.role === 'entry' ? node.startMs > top.endMs + CLOCK_GRAIN_MS : top.isRoot;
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
    if (follows !== RETRY) outcomes.seen++;
    if (follows === LOOSE) outcomes.repeated++;
    attempt = failed && follows > 0 && attempt < MAX_ATTEMPTS ? attempt + 1 : 1;
    if (attempt > 1)
      matches.set(cell(next, ROW.slot), {
        attempt,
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
