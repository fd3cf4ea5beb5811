/** Gathers, for each service and dependency, what `protect` would have done and what that would have cost. */
import type { SettledRequest, SettledTry } from '../../analysis/results.js';
import { DENIAL_REASONS, REFUSAL_REASONS } from '../../conventions/reasons.js';
import type { EvidencePeriod, ProtectionRow, ReasonCount } from '../api-types.js';
import type { Collection } from '../store/collection.js';
import type { Store } from '../store/store.js';
import { addToBuckets, type Bucket, count, type ProtectionTally, type ReasonKey } from './tally.js';

const MAX_ADDRESSES = 20;
/** To spare the disk, a row of plain traffic is saved after a random wait of up to this × the number of rows. */
const QUIET_SAVE_MS_PER_ROW = 60;
/** Any other text in a span counts as `other`, so that a sender cannot make counters without end. */
const REASONS = new Set<string>([...DENIAL_REASONS, ...REFUSAL_REASONS]);
/** The reasons for which tries are denied only until a probe succeeds. */
const UNTIL_RECOVERY = new Set<string>(['breaker-open', 'concurrency-limit', 'fleet-outage']);
/** A mode that no span has shown for this long is no longer in use. */
const MODE_GAP_MS = 60_000;

type Settled = SettledTry | SettledRequest;
type Stop = 'denied' | 'refused' | null;
type Action = ReasonCount['action'];

export interface EvidenceRecord extends Pick<ProtectionRow, 'service' | 'dependency' | 'mode'> {
  id: string;
  /** The latest addresses that the service dialled, for the `match` of its configuration. */
  addresses: string[];
  /** The latest names that edges gave it. */
  callees?: string[];
  /** For each mode, its latest unbroken stretch of spans, by their own times. */
  stretches?: Partial<Record<ProtectionRow['mode'], { fromMs: number; toMs: number }>>;
  /** Whether `dependency` is the name of an entry in the agent's file. */
  isConfigured: boolean;
  firstSeenAtMs: number;
  seenAtMs: number;
  buckets: Record<EvidencePeriod, Bucket[]>;
}

interface OpenRow {
  record: EvidenceRecord;
  /** The counts that are not yet in the buckets. */
  tally: ProtectionTally;
  /** The most attempts that one call has made, which stands for the application's limit. */
  mostAttempts: number;
  /** When to save the record. Undefined if it has not changed since it was saved. */
  saveAtMs: number | undefined;
}

export class ProtectionEvidence {
  readonly records: Collection<EvidenceRecord>;
  private readonly open = new Map<string, Map<string | null, OpenRow>>();
  private nowMs: number;

  constructor(store: Store, nowMs: number) {
    this.records = store.collection('evidence');
    this.nowMs = nowMs;
  }

  addTry(settled: SettledTry): void {
    const { weight, intervention, failed, isFirst, peer, callee, configuredName } = settled;
    const row = this.rowOf(settled.caller, configuredName || callee);
    const { record, tally } = row;
    record.isConfigured = configuredName !== '';
    if (peer) record.addresses = withLatest(record.addresses, peer);
    record.callees = withLatest(record.callees ?? [], callee);
    const isDenied = intervention === 'denied';
    if (isDenied && settled.reason === 'order') {
      count(tally, 'deniedByOrder', weight);
      return;
    }
    const mode = isDenied || settled.mode === 'protect' ? 'protect' : 'observe';
    noteMode(record, mode, settled.startMs);
    if (mode === 'protect') {
      if (settled.heldMs > 0) count(tally, 'held', weight);
      countEnforced(tally, settled, isFirst, isDenied ? 'denied' : null);
      return;
    }
    countObserved(tally, settled, isFirst);
    row.mostAttempts = Math.max(row.mostAttempts, settled.attempt);
    if (intervention !== 'would-hold' && intervention !== 'would-deny') return;
    // Under `protect`, a held try is sent or denied by the dependency's next answer. Under `observe` it was sent at
    // once, so its own outcome is taken as that answer: a success counts as sent, and a failure as denied.
    if (intervention === 'would-hold' && !failed) countWould(tally, 'hold', settled, false);
    else countWould(tally, 'deny', settled, costsCall(settled, row.mostAttempts));
  }

  addRequest(settled: SettledRequest): void {
    const { intervention, failed } = settled;
    const { record, tally } = this.rowOf(settled.service, null);
    const isEnforced =
      intervention === 'refused' || (settled.mode === 'protect' && intervention !== 'would-refuse');
    noteMode(record, isEnforced ? 'protect' : 'observe', settled.startMs);
    if (isEnforced) countEnforced(tally, settled, true, intervention === 'refused' ? 'refused' : null);
    else countObserved(tally, settled, true);
    if (intervention === 'would-refuse') countWould(tally, 'refuse', settled, !failed);
  }

  /** Moves the new counts into the buckets. They are dated by `nowMs`, and not by senders' clocks. */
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
    if (counters.length > 0) {
      addToBuckets(record.buckets, tally, nowMs);
      record.seenAtMs = nowMs;
      row.tally = {};
      const isQuiet = counters.every((name) => /^(calls|attempts|failures|protected\w+)$/.test(name));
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
    const row = { record, tally: {}, mostAttempts: 1, saveAtMs: undefined };
    this.open.set(service, (this.open.get(service) ?? new Map()).set(dependency, row));
    return row;
  }
}

/**
 * Whether denying this attempt would have failed a call that succeeded. A denial looks like the failure that it
 * replaces, so the application tries again. If the denial ends when the dependency recovers, that next attempt would
 * have been sent, so the call is lost only if this was its last.
 */
function costsCall({ failed, reason, attempt }: SettledTry, mostAttempts: number): boolean {
  if (failed || reason === 'caller-left') return false;
  return !UNTIL_RECOVERY.has(reason) || attempt >= mostAttempts;
}

/** Whether the two modes' latest stretches overlap, and neither has ended since. */
export function isMixed({ stretches: { observe, protect } = {} }: EvidenceRecord): boolean {
  if (!observe || !protect) return false;
  const overlaps = observe.toMs > protect.fromMs && protect.toMs > observe.fromMs;
  return overlaps && Math.abs(observe.toMs - protect.toMs) < MODE_GAP_MS;
}

/** Traces settle out of order, so the mode is that of the latest span, and not of the last one counted. */
function noteMode(record: EvidenceRecord, mode: ProtectionRow['mode'], atMs: number): void {
  record.stretches ??= {};
  const own = record.stretches[mode];
  if (!own || Math.abs(atMs - own.toMs) > MODE_GAP_MS) record.stretches[mode] = { fromMs: atMs, toMs: atMs };
  else if (atMs > own.toMs) own.toMs = atMs;
  else if (atMs < own.fromMs) own.fromMs = atMs;
  const { observe, protect } = record.stretches;
  record.mode =
    protect && (!observe || protect.toMs >= observe.toMs || isMixed(record)) ? 'protect' : 'observe';
}

function withLatest(known: string[], name: string): string[] {
  return known.includes(name) ? known : [...known, name].slice(-MAX_ADDRESSES);
}

/** Counts a try or a request under `protect`. `stop` says how it was turned away, if it was. */
function countEnforced(
  tally: ProtectionTally,
  { weight, failed }: Settled,
  isCall: boolean,
  stop: Stop,
): void {
  count(tally, stop ?? 'protectedAttempts', weight);
  if (isCall) count(tally, 'protectedCalls', weight);
  if (!stop && !failed) count(tally, 'protectedSuccesses', weight);
}

function countObserved(tally: ProtectionTally, { weight, failed }: Settled, isCall: boolean): void {
  count(tally, 'attempts', weight);
  if (isCall) count(tally, 'calls', weight);
  if (failed) count(tally, 'failures', weight);
}

/** Counts what `protect` would have done. `isLost` means that this would have failed a call that succeeded. */
function countWould(tally: ProtectionTally, action: Action, settled: Settled, isLost: boolean): void {
  const { reason, weight, failed } = settled;
  const key: ReasonKey = `${action}:${REASONS.has(reason) ? reason : 'other'}`;
  count(tally, `would:${key}`, weight);
  if (!failed) count(tally, `succeeded:${key}`, weight);
  if (action !== 'hold') count(tally, 'stopped', weight);
  if (isLost) count(tally, 'lost', weight);
}
