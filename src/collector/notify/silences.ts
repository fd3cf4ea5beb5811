/** Dependencies that nobody is to be paged about for a while. Ended silences stay, for incidents' timelines. */
import { randomUUID } from 'node:crypto';
import type { Incident } from '../../analysis/incident.js';
import { formatDuration } from '../../conventions/format.js';
import type { Signature, Silence, TimelineEntry } from '../api-types.js';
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

  add(dependency: string, forMs: number, signature: Signature): Silence {
    const silence = {
      id: randomUUID(),
      dependency,
      ...signature,
      untilMs: signature.atMs + forMs,
      lifted: null,
    };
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
      .flatMap((silence) => {
        const { atMs, dependency, lifted } = silence;
        const length = formatDuration(silence.untilMs - atMs);
        const began = { atMs, text: sentenceOf(silence, `silenced ${dependency} for ${length}`) };
        const ending = lifted ? sentenceOf(lifted, 'lifted the silence') : 'The silence lapsed.';
        return endOf(silence) <= untilMs ? [began, { atMs: endOf(silence), text: ending }] : [began];
      })
      .map((entry) => ({ ...entry, kind: 'silence' }));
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

function endOf({ untilMs, lifted }: Silence): number {
  return lifted?.atMs ?? untilMs;
}
