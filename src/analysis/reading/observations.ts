/** What each attempt shows of its client: how it ended, and how soon the same request came again. */
import { failureRow, NO_ROW, observation, routeRow, SUCCESS_ROW } from '../clients/client-profile.js';
import { bucketOf, NOT_REPEATED } from '../clients/gap-counts.js';
import { estimateGap, isStaggered } from './gaps.js';
import type { SeenAttempt } from './reading.js';
import { wasUserServed } from './unreported-failures.js';

/** `alike` are the requests of one inbound request that look the same, by start. */
export function observe(alike: readonly SeenAttempt[]): void {
  const { inbound } = alike[0] as SeenAttempt;
  const wasServed = wasUserServed(alike);
  let successRow =
    inbound && wasServed !== undefined ? routeRow(inbound.site.nameHash, wasServed) : SUCCESS_ROW;
  // When a poll waits for something to appear, its 404s mean "not yet", and count as successes.
  const appears = alike.at(-1)?.result === 'ok';
  let run = 0;
  for (let i = 0; i < alike.length; i++) {
    const attempt = alike[i] as SeenAttempt;
    const next = alike[i + 1];
    // This runs before `inferFailures`, whose conclusions must not feed back into the counts that they rest on.
    const isSuccess =
      attempt.result === 'ok' || attempt.result === 'redirect' || (appears && attempt.status === 404);
    run = isSuccess ? 0 : run + 1;
    attempt.row = isSuccess ? successRow : failureRow(attempt.result, attempt.status, run);
    // A route's histograms count inbound requests, so only the first attempt goes there. If the user was not served,
    // the later "successes" may be hidden failures, and are left out of the site's pace.
    successRow = wasServed === false ? NO_ROW : SUCCESS_ROW;
    const bucket = next ? bucketBetween(attempt, next) : NOT_REPEATED;
    attempt.observed = observation(attempt.row, bucket);
    if (next && attempt.failed && bucket > NOT_REPEATED && next.site.peer !== attempt.site.peer)
      attempt.movedTo = next.site.peer;
  }
}

/** Requests that were sent side by side do not repeat each other. */
function bucketBetween(attempt: SeenAttempt, next: SeenAttempt): number {
  const gapMs = estimateGap(attempt, next);
  if (gapMs !== null) return bucketOf(gapMs);
  return isStaggered(attempt, next) ? bucketOf(next.span.startMs - attempt.span.sentAtMs) : NOT_REPEATED;
}
