// Times of day, in the browser's zone.
import { formatDuration } from '../conventions/format.js';

// Made once: toLocaleString builds a formatter at each call, which shows in a list of hundreds.
const CLOCK = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const CLOCK_WITH_ZONE = new Intl.DateTimeFormat('en-GB', { timeStyle: 'long' });
const DAY = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });

/** A length of time that ticks on screen, in whole seconds. */
export function elapsed(ms: number): string {
  return formatDuration(Math.max(1, Math.round(ms / 1000)) * 1000);
}

export const clock = (atMs: number) => CLOCK.format(atMs);

export const day = (atMs: number) => DAY.format(atMs);

export const dateAndClock = (atMs: number) => `${day(atMs)}, ${CLOCK_WITH_ZONE.format(atMs)}`;

/** Such as `Europe/Berlin`. */
export const zone = () => CLOCK.resolvedOptions().timeZone;
