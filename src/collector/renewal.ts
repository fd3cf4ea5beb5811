/**
 * Whether a repeated order or silence prolongs the one in force: it must end over `forMs` / 10 later. A second
 * click, or a second person with the same idea, adds only moments, and so changes nothing.
 */
export function prolongs(endsAtMs: number, forMs: number, nowMs: number): boolean {
  return nowMs + forMs - endsAtMs > forMs / 10;
}
