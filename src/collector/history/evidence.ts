/** Gathers, for each service and dependency, what `protect` would have done and what that would have cost. */
import type { SettledRequest, SettledTry } from '../../analysis/results.js';
import { DENIAL_REASONS, REFUSAL_REASONS } from '../../conventions/reasons.js';
import type { Period, ProtectionRow } from '../api-types.js';
import type { Collection } from '../store/collection.js';
import type { Store } from '../store/store.js';
import { Holds } from './holds.js';
import { addToBuckets, type Bucket, count, type ReasonKey, type Tally } from './tally.js';

const MAX_ADDRESSES = 20;
/** Rows with nothing but healthy traffic are saved at this pace, to spare the disk on a large estate. */
const QUIET_SAVE_MS_PER_ROW = 60;
/** Any other text in a span counts as `other`, so that a sender cannot make counters without end. */
const REASONS = new Set<string>([...DENIAL_REASONS, ...REFUSAL_REASONS]);
/** The reasons for which a try is first held. */
const AFTER_HOLD = new Set<string>(['breaker-open', 'budget-exhausted']);

export interface EvidenceRecord extends Pick<ProtectionRow, 'service' | 'dependency' | 'mode'> {
  id: string;
  /** The latest that the service dialled, for the `match` of its configuration. */
  addresses: string[];
  /** Whether `dependency` is the name of an entry in the agent's file. */
  isConfigured: boolean;
  firstSeenAtMs: number;
  seenAtMs: number;
  buckets: Record<Period, Bucket[]>;
}

interface OpenRow {
  record: EvidenceRecord;
  /** Not yet in the buckets. */
  tally: Tally;
  holds: Holds;
  /** Unset while the store has all that the record has. */
  saveAtMs: number | undefined;
}

export class Evidence {
  readonly records: Collection<EvidenceRecord>;
  private readonly open = new Map<string, Map<string | null, OpenRow>>();
  private nowMs: number;

  constructor(store: Store, nowMs: number) {
    this.records = store.collection('evidence');
    this.nowMs = nowMs;
  }

  addTry(settled: SettledTry): void {
    const { weight, intervention, failed, startMs, peer, configuredName } = settled;
    const { record, tally, holds } = this.rowOf(settled.caller, configuredName || settled.callee);
    record.isConfigured = configuredName !== '';
    if (peer && !record.addresses.includes(peer))
      record.addresses = [...record.addresses, peer].slice(-MAX_ADDRESSES);
    record.mode = settled.mode === 'protect' ? 'protect' : 'observe';
    if (settled.heldMs > 0) count(tally, 'held', weight);
    if (intervention === 'denied' || record.mode === 'protect') {
      count(tally, intervention === 'denied' ? 'denied' : 'protectedAttempts', weight);
      return;
    }
    countAttempt(tally, settled, settled.attempt <= 1);
    // A call succeeds once, so it is lost once, however many of its tries would have been denied.
    const isLost = !failed && (intervention === 'would-deny' || settled.afterWouldDeny);
    if (isLost) count(tally, 'lost', weight);
    if (intervention === 'would-hold') {
      countReason(tally, 'hold', settled);
      holds.noteHold(startMs, weight, !failed && !isLost, tally, this.nowMs);
    } else if (intervention === 'would-deny') {
      countReason(tally, 'deny', settled);
      count(tally, 'stopped', weight);
      if (AFTER_HOLD.has(settled.reason)) holds.noteOutlasted(startMs, tally, this.nowMs);
    }
  }

  addRequest(settled: SettledRequest): void {
    const { weight, intervention, failed } = settled;
    const { record, tally } = this.rowOf(settled.service, null);
    const isEnforced =
      intervention === 'refused' || (settled.mode === 'protect' && intervention !== 'would-refuse');
    record.mode = isEnforced ? 'protect' : 'observe';
    if (isEnforced) {
      count(tally, intervention === 'refused' ? 'refused' : 'protectedAttempts', weight);
      return;
    }
    countAttempt(tally, settled, true);
    if (intervention !== 'would-refuse') return;
    countReason(tally, 'refuse', settled);
    count(tally, 'stopped', weight);
    if (!failed) count(tally, 'lost', weight);
  }

  /** Moves what has settled since the last time into the buckets. Counts are dated by this clock, not by the senders'. */
  advance(nowMs: number, { saveAll = false } = {}): void {
    this.nowMs = nowMs;
    for (const [service, rows] of this.open) {
      for (const [dependency, row] of rows) {
        this.fold(row, nowMs, saveAll);
        if (!this.records.get(row.record.id)) rows.delete(dependency);
      }
      if (rows.size === 0) this.open.delete(service);
    }
  }

  private fold(row: OpenRow, nowMs: number, saveAll: boolean): void {
    const { record, tally } = row;
    const counters = Object.keys(tally);
    row.holds.expire(nowMs);
    if (counters.length > 0) {
      addToBuckets(record.buckets, tally, nowMs);
      record.seenAtMs = nowMs;
      row.tally = {};
      const isQuiet = counters.every((name) => /^(calls|attempts|failures|protectedAttempts)$/.test(name));
      if (!isQuiet || !this.records.get(record.id)) row.saveAtMs = nowMs;
      row.saveAtMs ??= nowMs + this.records.size * QUIET_SAVE_MS_PER_ROW * Math.random();
    }
    if (row.saveAtMs === undefined || (nowMs < row.saveAtMs && !saveAll)) return;
    row.saveAtMs = undefined;
    this.records.put(record);
  }

  private rowOf(service: string, dependency: string | null): OpenRow {
    const known = this.open.get(service)?.get(dependency);
    if (known) return known;
    const id = JSON.stringify([service, dependency]);
    const record = this.records.get(id) ?? {
      id,
      service,
      dependency,
      mode: 'observe',
      addresses: [],
      isConfigured: false,
      firstSeenAtMs: this.nowMs,
      seenAtMs: this.nowMs,
      buckets: { hour: [], day: [], week: [] },
    };
    const row = { record, tally: {}, holds: new Holds(), saveAtMs: undefined };
    this.open.set(service, (this.open.get(service) ?? new Map()).set(dependency, row));
    return row;
  }
}

function countAttempt(tally: Tally, { weight, failed }: SettledTry | SettledRequest, isCall: boolean): void {
  count(tally, 'attempts', weight);
  if (isCall) count(tally, 'calls', weight);
  if (failed) count(tally, 'failures', weight);
}

function countReason(
  tally: Tally,
  action: 'hold' | 'deny' | 'refuse',
  { reason, weight, failed }: SettledTry | SettledRequest,
): void {
  const key: ReasonKey = `${action}:${REASONS.has(reason) ? reason : 'other'}`;
  count(tally, `would:${key}`, weight);
  if (!failed) count(tally, `succeeded:${key}`, weight);
}
