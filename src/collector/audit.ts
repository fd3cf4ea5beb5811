/** Entries for the audit list and for incidents' timelines, from orders, silences and acknowledgements alike. */
import type { AuditEntry, Signature } from './api-types.js';

type Event = AuditEntry['event'];

/** For something that nobody did, such as a lapse. */
export function unsignedEntry(event: Event, dependency: string, atMs: number, text: string): AuditEntry {
  return { atMs, event, orderId: null, dependency, by: null, from: null, reason: null, text };
}

export function signedEntry(
  event: Event,
  dependency: string,
  signature: Signature,
  deed: string,
): AuditEntry {
  const { atMs, by, reason } = signature;
  return {
    ...unsignedEntry(event, dependency, atMs, sentenceOf(signature, deed)),
    by,
    reason: reason || null,
  };
}

export function sentenceOf({ by, reason }: Signature, deed: string): string {
  return reason ? `${by} ${deed}: ${reason}` : `${by} ${deed}.`;
}
