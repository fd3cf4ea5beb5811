/** Dependencies that nobody is to be paged about for a while. Ended silences stay, for incidents' timelines. */
import { randomUUID } from 'node:crypto';
import type { Incident } from '../../analysis/incident.js';
import { formatDuration } from '../../conventions/format.js';
import type { AuditEntry, Signature, Silence, TimelineEntry } from '../api-types.js';
import { prolongs } from '../renewal.js';
import type { Collection } from '../store/collection.js';
import type { Store } from '../store/store.js';

export const MAX_SILENCES = 1000;

export class Silences {
  private readonly records: Collection<Silence>;

  constructor(store: Store) {
    this.records = store.collection('silences');
  }

  /** Those that end last come first. */
  active(nowMs: number): Silence[] {
    return this.records
      .values()
      .filter((silence) => endOf(silence) > nowMs && !silence.lifted)
      .sort((a, b) => b.untilMs - a.untilMs);
  }

  /** The silence in force on this root cause. */
  on(rootCause: string, nowMs: number): Silence | undefined {
    return this.active(nowMs).find((silence) => covers(silence, rootCause));
  }

  /** A dependency has one silence at a time, so that one Lift ends it. */
  add(dependency: string, forMs: number, signature: Signature): Silence {
    const standing = this.on(dependency, signature.atMs);
    if (standing && !prolongs(standing.untilMs, forMs, signature.atMs)) return standing;
    const untilMs = signature.atMs + forMs;
    const silence = standing
      ? { ...standing, untilMs, renewals: [...(standing.renewals ?? []), signature] }
      : { id: randomUUID(), dependency, ...signature, untilMs, lifted: null };
    this.records.put(silence);
    return silence;
  }

  /** Undefined if no such silence is active. */
  lift(id: string, signature: Signature): Silence | undefined {
    const silence = this.active(signature.atMs).find((candidate) => candidate.id === id);
    if (!silence) return undefined;
    const lifted = { ...silence, lifted: signature };
    this.records.put(lifted);
    return lifted;
  }

  timelineOf({ rootCause, startedAtMs, resolvedAtMs }: Incident, nowMs: number): TimelineEntry[] {
    const untilMs = resolvedAtMs ?? nowMs;
    return this.records
      .values()
      .filter((each) => covers(each, rootCause) && each.atMs <= untilMs && endOf(each) > startedAtMs)
      .flatMap((silence) => auditOf(silence, nowMs))
      .filter(({ atMs }) => atMs <= untilMs)
      .map(({ atMs, text }) => ({ atMs, text, kind: 'silence' }));
  }

  audit(nowMs: number): AuditEntry[] {
    return this.records.values().flatMap((silence) => auditOf(silence, nowMs));
  }

  prune(retentionMs: number, nowMs: number): void {
    const latestFirst = this.records.values().sort((a, b) => endOf(b) - endOf(a));
    for (const [index, silence] of latestFirst.entries())
      if (nowMs - endOf(silence) > (index < MAX_SILENCES ? retentionMs : 0)) this.records.delete(silence.id);
  }
}

/** Host names have no letter case, and a person types the name. */
export function covers({ dependency }: Silence, rootCause: string): boolean {
  return dependency.toLowerCase() === rootCause.toLowerCase();
}

export function sentenceOf({ by, reason }: Signature, deed: string): string {
  return reason ? `${by} ${deed}: ${reason}` : `${by} ${deed}.`;
}

export function signedEntry(
  event: AuditEntry['event'],
  dependency: string,
  signature: Signature,
  deed: string,
): AuditEntry {
  const { atMs, by, reason } = signature;
  const text = sentenceOf(signature, deed);
  return { atMs, event, orderId: null, dependency, by, from: null, reason: reason || null, text };
}

/** Oldest first. */
function auditOf(silence: Silence, nowMs: number): AuditEntry[] {
  const { dependency, untilMs, lifted, renewals = [] } = silence;
  const entries = [silence, ...renewals].map((signature, index) => {
    // Only the latest request's length is on record.
    const length = index === renewals.length ? ` for ${formatDuration(untilMs - signature.atMs)}` : '';
    return signedEntry(
      'silenced',
      dependency,
      signature,
      `silenced ${dependency}${index > 0 ? ' again' : ''}${length}`,
    );
  });
  if (lifted)
    return [...entries, signedEntry('lifted', dependency, lifted, `lifted the silence on ${dependency}`)];
  if (nowMs < untilMs) return entries;
  const text = `The silence on ${dependency} lapsed.`;
  return [
    ...entries,
    { atMs: untilMs, event: 'lapsed', orderId: null, dependency, by: null, from: null, reason: null, text },
  ];
}

function endOf({ untilMs, lifted }: Silence): number {
  return lifted?.atMs ?? untilMs;
}
