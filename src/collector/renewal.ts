/**
 * Whether asking again for an order or a silence that stands is meant to prolong it. A second click, or a second
 * person with the same idea, would add only moments, and so changes nothing.
 */
export function prolongs(endsAtMs: number, forMs: number, nowMs: number): boolean {
  return nowMs + forMs - endsAtMs > forMs / 10;
}
