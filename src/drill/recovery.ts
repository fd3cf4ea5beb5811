/**
 * When users were well again. A window slides over them, so that the answer does not depend on where seconds
 * begin. Most real systems fail a few users on a good day, and those failures must not read as a fault that goes on.
 */
import { formatDuration } from '../conventions/format.js';

const WINDOW_MS = 1000;
const RECOVERED_SUCCESS = 0.95;
/** Where failures are usual, fewer users than this cannot tell bad luck from a fault. */
const MIN_NOISY_WINDOW = 20;
/** A system that failed more than this was not well to begin with, and gets no allowance. */
const MAX_USUAL_SHARE = 0.5;
/** Some hundred windows are judged, so chance must seldom reach this far in any of them. */
const DEVIATIONS = 3.5;

/** `users` are those after the fault, in order. Null if they were still failing at the end. */
export function timeToRecover(
  users: readonly { startMs: number; ok: boolean }[],
  faultEndMs: number,
  usualFailureShare: number,
): number | null {
  const isNoisy = usualFailureShare > 0 && usualFailureShare <= MAX_USUAL_SHARE;
  const minUsers = isNoisy ? MIN_NOISY_WINDOW : 1;
  const lastMs = users.at(-1)?.startMs ?? 0;
  let wasWell = true;
  let recoveryMs = 0;
  let next = 0;
  let failed = 0;
  for (const [first, user] of users.entries()) {
    for (let later = users[next]; later; later = users[++next]) {
      if (later.startMs >= user.startMs + WINDOW_MS && next - first >= minUsers) break;
      if (!later.ok) failed++;
    }
    // The allowance must not excuse the end of an unbroken run of failures.
    const goesOnFailing: boolean = isNoisy && !wasWell && !user.ok;
    const well: boolean = !goesOnFailing && isWell(next - first, failed, isNoisy ? usualFailureShare : 0);
    if (lastMs < user.startMs + WINDOW_MS) return well ? recoveryMs : null;
    wasWell = well;
    if (!well) recoveryMs = user.startMs - faultEndMs;
    if (!user.ok) failed--;
  }
  return null;
}

function isWell(users: number, failed: number, usualFailureShare: number): boolean {
  if ((users - failed) / users >= RECOVERED_SUCCESS) return true;
  if (usualFailureShare === 0 || failed === users) return false;
  const expected = users * usualFailureShare;
  return failed <= expected + 1 + DEVIATIONS * Math.sqrt(expected * (1 - usualFailureShare));
}

export function formatRecovery(ms: number | null): string {
  if (ms === null) return 'never';
  return ms === 0 ? 'at once' : formatDuration(ms);
}
