/** Dependencies that nobody is to be paged about for a while. Ended silences stay, for incidents' timelines. */
import { randomUUID } from 'node:crypto';
import type { Incident } from '../../analysis/incident.js';
import { formatDuration } from '../../conventions/format.js';
import type { AuditEntry, Signature, Silence, TimelineEntry } from '../api-types.js';
import { signedEntry, unsignedEntry } from '../audit.js';
import { prolongs } from '../renewal.js';
import type { Collection } from '../store/collection.js';

export const MAX_SILENCES = 1000;

export class Silences {
  constructor(private readonly records: Collection<Silence>) {}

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
    return this.records.put(silence);
  }

  /** Undefined if no such silence is active. */
  lift(id: string, signature: Signature): Silence | undefined {
    const silence = this.active(signature.atMs).find((candidate) => candidate.id === id);
    return silence && this.records.put({ ...silence, lifted: signature });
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

/** Letter case is ignored, since a person types the name, and host names have none. */
export function covers({ dependency }: Silence, rootCause: string): boolean {
  return dependency.toLowerCase() === rootCause.toLowerCase();
}

/** Oldest first. */
function auditOf(silence: Silence, nowMs: number): AuditEntry[] {
  const { dependency, untilMs, lifted, renewals = [] } = silence;
  const entries = [silence, ...renewals].map((signature, index) => {
    // A renewal overwrites `untilMs`, so only the latest request's length is known.
    const length = index === renewals.length ? ` for ${formatDuration(untilMs - signature.atMs)}` : '';
    const deed = `silenced ${dependency}${index > 0 ? ' again' : ''}${length}`;
    return signedEntry('silenced', dependency, signature, deed);
  });
  if (lifted) entries.push(signedEntry('lifted', dependency, lifted, `lifted the silence on ${dependency}`));
  else if (nowMs >= untilMs)
    entries.push(unsignedEntry('lapsed', dependency, untilMs, `The silence on ${dependency} lapsed.`));
  return entries;
}

function endOf({ untilMs, lifted }: Silence): number {
  return lifted?.atMs ?? untilMs;
}
