/**
 * The routes that requests can do without, as with a cache or recommendations. Their users are served whether
 * or not the call succeeds, so a long hold would only make them wait, or outlast their patience.
 */

const REMEMBERED_MS = 60_000;
const MOST_ROUTES = 100;
/** A short hold may still get them the full answer. */
const SHORT_HOLD_MS = 2000;

export class Fallbacks {
  private readonly routes = new Map<string, { seenAtMs: number; holdMs: number }>();

  /** A request has been answered after giving up on this route. */
  givenUp(route: string, wasServed: boolean, nowMs: number): void {
    const holdMs = Math.min(SHORT_HOLD_MS, this.holdMs(route, SHORT_HOLD_MS, nowMs));
    this.routes.delete(route);
    if (!wasServed) return;
    if (this.routes.size >= MOST_ROUTES) this.routes.delete(this.routes.keys().next().value ?? '');
    this.routes.set(route, { seenAtMs: nowMs, holdMs });
  }

  /** A caller has left during a hold. If it would have been served at once, nobody else is made to wait. */
  callerGone(route: string): void {
    const known = this.routes.get(route);
    if (known) known.holdMs = 0;
  }

  holdMs(route: string, usualMs: number, nowMs: number): number {
    const known = this.routes.get(route);
    return known && nowMs - known.seenAtMs < REMEMBERED_MS ? Math.min(usualMs, known.holdMs) : usualMs;
  }
}
