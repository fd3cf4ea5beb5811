/** Adds what a reading shows to what is known of each client, for the readings that follow. */
import type { DeliveryLog } from '../clients/delivery-log.js';
import { OTHER } from '../names/service.js';
import { estimateGap } from '../reading/gaps.js';
import type { Attempt, Reading } from '../reading/reading.js';
import { receipt } from './ledger.js';

/** Returns whether an address has been answered for the first time, which may name other attempts of this trace. */
export function learnFrom({ attempts, deliveries }: Reading, log: DeliveryLog, nowMs: number): boolean {
  let hasNewAnswer = false;
  for (const attempt of attempts) {
    const { span, previous } = attempt;
    if (previous && previous.status >= 500)
      attempt.site.profile.noteServerErrorRetry(estimateGap(previous, attempt, 0) ?? 0);
    receipt.set(span, attempt.site.profile.learn(attempt.observed, span.requestHash, receipt.of(span)));
    if (attempt.kind === 'call' && noteAnswer(attempt, nowMs)) hasNewAnswer = true;
  }
  for (const { message, delivery } of deliveries) log.note(message, delivery, nowMs);
  return hasNewAnswer;
}

function noteAnswer({ server, from }: Attempt, nowMs: number): boolean {
  if (!server) return false;
  const { endpoint } = server.site;
  if (from) endpoint.called = true;
  const site = server.enclosingClient?.site;
  if (!site || site.peer.address === OTHER) return false;
  if (site.peer.isKnown) site.peer.answers.note(endpoint, nowMs);
  return site.answers.note(endpoint, nowMs);
}
