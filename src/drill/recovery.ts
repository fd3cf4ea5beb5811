/**
 * How long after a fault users were served as before. A window slides over the users, so that the answer does not
 * depend on where seconds begin. Most real systems fail a few users on a good day, so a window counts as healthy if
 * 95% succeed, or if failures <= n·p + 1 + 3.5·sqrt(n·p·(1 - p)), for n users and a baseline failure share p.
 */
import { formatDuration } from '../conventions/format.js';

const WINDOW_MS = 1000;
const RECOVERED_SUCCESS = 0.95;
/** If the baseline has failures, a window grows to this many users. In a smaller one, bad luck looks like a fault. */
const MIN_NOISY_WINDOW = 20;
/** If the baseline failed more than this share, only the 95% rule applies. */
const MAX_USUAL_SHARE = 0.5;
/**
 * The allowance, in standard deviations. It is wide because a run has hundreds of windows, and any one can delay
 * recovery.
 */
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
  let wasHealthy = true;
  let recoveryMs = 0;
  let next = 0;
  let failed = 0;
  for (const [first, user] of users.entries()) {
    for (let later = users[next]; later; later = users[++next]) {
      if (later.startMs >= user.startMs + WINDOW_MS && next - first >= minUsers) break;
      if (!later.ok) failed++;
    }
    // If the window before this one was unhealthy and this one starts with a failure, the fault has not ended yet.
    const goesOnFailing: boolean = isNoisy && !wasHealthy && !user.ok;
    const healthy: boolean =
      !goesOnFailing && isHealthy(next - first, failed, isNoisy ? usualFailureShare : 0);
    if (lastMs < user.startMs + WINDOW_MS) return healthy ? recoveryMs : null;
    wasHealthy = healthy;
    if (!healthy) recoveryMs = user.startMs - faultEndMs;
    if (!user.ok) failed--;
  }
  return null;
}

function isHealthy(users: number, failed: number, usualFailureShare: number): boolean {
  if ((users - failed) / users >= RECOVERED_SUCCESS) return true;
  if (usualFailureShare === 0 || failed === users) return false;
  const expected = users * usualFailureShare;
  return failed <= expected + 1 + DEVIATIONS * Math.sqrt(expected * (1 - usualFailureShare));
}

export function formatRecovery(ms: number | null): string {
  if (ms === null) return 'never';
  return ms === 0 ? 'at once' : formatDuration(ms);
}
