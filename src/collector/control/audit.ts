/** Who did what to an order, when and why, for the audit list and for an incident's timeline. */
import type { Incident } from '../../analysis/incident.js';
import { formatDuration, formatList } from '../../conventions/format.js';
import { unsignedEntry } from '../audit.js';
import type { AuditEntry, OrderRecord, OrderSignature } from './api-types.js';
import { endOf, statusOf } from './orders.js';
import type { OrderScope } from './reach.js';

export function summaryOf({ action, dependency, service }: OrderScope): string {
  if (action !== 'stop-retries') return `switch ${dependency} to ${action} in ${service ?? 'every service'}`;
  return service === null
    ? `stop the retries to ${dependency}, and those of the hops above it`
    : `stop the retries of ${service} to ${dependency}`;
}

/** Oldest first. */
export function auditOf(order: OrderRecord, nowMs: number): AuditEntry[] {
  const { id, dependency, given, renewals = [], undone, expiresAtMs, hops } = order;
  const unsigned = (event: AuditEntry['event'], atMs: number, text: string) => ({
    ...unsignedEntry(event, dependency, atMs, text),
    orderId: id,
  });
  const signed = (event: AuditEntry['event'], signature: OrderSignature, deed: string): AuditEntry => {
    const { atMs, by, from, reason } = signature;
    const text = `${by ?? `Someone at ${from}`} ${deed}.${reason ? ` Reason: ${reason}` : ''}`;
    return { ...unsigned(event, atMs, text), ...signature };
  };
  const summary = summaryOf(order);
  const entries: AuditEntry[] = [given, ...renewals].map((signature, index) => {
    // A renewal overwrites `expiresAtMs`, so only the latest request's length is known.
    const length = index === renewals.length ? ` for ${formatDuration(expiresAtMs - signature.atMs)}` : '';
    return index === 0
      ? signed('given', signature, `gave order ${id}${length}: ${summary}`)
      : signed('renewed', signature, `renewed order ${id}${length}: ${summary}`);
  });
  for (const atMs of new Set(hops.map(({ sinceMs }) => sinceMs).filter((sinceMs) => sinceMs > given.atMs))) {
    const added = hops
      .filter(({ sinceMs }) => sinceMs === atMs)
      .map((hop) => `${hop.caller} → ${hop.callee}`);
    entries.push(unsigned('widened', atMs, `Order ${id} now also covers ${formatList(added)}.`));
  }
  if (undone) entries.push(signed('undone', undone, `undid order ${id}: ${summary}`));
  if (statusOf(order, nowMs) === 'lapsed')
    entries.push(unsigned('lapsed', expiresAtMs, `Order ${id} lapsed: ${summary}.`));
  return entries;
}

/** Whether the order was in force during the incident, on something that the storm touched. */
export function bearsOn(order: OrderRecord, incident: Incident): boolean {
  const overlaps =
    order.given.atMs <= (incident.resolvedAtMs ?? Infinity) && endOf(order) >= incident.startedAtMs;
  if (!overlaps) return false;
  return (
    order.dependency === incident.rootCause ||
    order.hops.some((hop) =>
      incident.edges.some(({ caller, callee }) => caller === hop.caller && callee === hop.callee),
    )
  );
}
