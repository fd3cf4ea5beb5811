/** A storm that has been seen, and the rules for when it is sure and clear enough to tell someone. */
import type { Storm } from './storm.js';
import { EXPORT_ROUND_MS, type Thresholds } from './thresholds.js';

/** Failures must span this long: a blip is over before anyone could act. */
const MIN_DURATION_MS = 2000;
const CONFIRM_MS = 1000;
const SUSPECTED_AFTER_MS = 3000;
/** One more attempt on a hop shows within this time of the last: a timeout, a wait and an export. */
const STEADY_MS = 2500;
/** From the onset, an alert waits no longer than this for better figures. */
const MAX_RIPENING_MS = 7000;

export interface Pending {
  sinceMs: number;
  criticalSinceMs: number | null;
  /** The attempts on each hop, and when they last changed. */
  attempts: string;
  steadySinceMs: number;
}

export function advance(pending: Pending | undefined, storm: Storm, nowMs: number): Pending | undefined {
  if (!pending && storm.level === 'fading') return undefined;
  const attempts = storm.hops.map((hop) => hop.maxAttempts).join();
  return {
    sinceMs: pending?.sinceMs ?? nowMs,
    criticalSinceMs: storm.level === 'critical' ? (pending?.criticalSinceMs ?? nowMs) : null,
    attempts,
    steadySinceMs: attempts === pending?.attempts ? pending.steadySinceMs : nowMs,
  };
}

export function isDue(storm: Storm, pending: Pending, thresholds: Thresholds, nowMs: number): boolean {
  const { sinceMs, criticalSinceMs } = pending;
  const { durationMs, firstAtMs, lastAtMs } = storm.timing;
  if (storm.level === 'fading' || durationMs < MIN_DURATION_MS) return false;
  // The root cause cannot be changed later, so the callees below it get their turn to report.
  const isSure = storm.below.every(({ heardAtMs }) => heardAtMs > sinceMs);
  if (!isSure && nowMs - firstAtMs < EXPORT_ROUND_MS + CONFIRM_MS) return false;
  if (criticalSinceMs !== null) return nowMs - criticalSinceMs >= CONFIRM_MS && isRipe(storm, pending, nowMs);
  if (storm.kind === 'contained') return nowMs - sinceMs >= CONFIRM_MS;
  if (storm.kind === 'suspected') return nowMs - sinceMs >= SUSPECTED_AFTER_MS;
  return lastAtMs - sinceMs >= thresholds.warningAfterMs;
}

/**
 * The outer hops' last attempts and the users' requests are the last to end. A page is sent once, and
 * without them it would name the wrong hop to cut and say that users are well.
 */
function isRipe({ timing, userFailureShare }: Storm, { steadySinceMs }: Pending, nowMs: number): boolean {
  const onsetMs = Math.min(timing.onsetMs + timing.clockOffsetMs, timing.firstAtMs);
  if (nowMs - onsetMs >= MAX_RIPENING_MS) return true;
  return Boolean(userFailureShare) && nowMs - steadySinceMs >= STEADY_MS;
}
