/** Adds what a reading shows to what is known of each client, for the readings that follow. */
import { LooseRequests } from '../clients/loose-requests.js';
import { OTHER } from '../names/service.js';
import { isLoose, keyOf, pastRequestOf } from '../reading/across-traces.js';
import type { Histories } from '../reading/read-trace.js';
import type { Reading, SeenAttempt } from '../reading/reading.js';
import { observedAs, offeredAsLoose } from './ledger.js';

/** Returns true if a call site's callee was seen for the first time, which may name the callee of other attempts. */
export function learnFrom({ attempts, deliveries }: Reading, histories: Histories, nowMs: number): boolean {
  let hasNewAnswer = false;
  for (const attempt of attempts) {
    const { span, site, observed } = attempt;
    if (observed !== observedAs.of(span)) {
      const profile = site.profileOf(span.requestHash);
      profile.count(observedAs.of(span), -1);
      profile.count(observed, 1);
      observedAs.set(span, observed);
    }
    if (attempt.kind !== 'call') continue;
    if (attempt.movedTo) site.peer.noteMove(attempt.movedTo);
    noteLoose(attempt, histories, nowMs);
    if (noteAnswer(attempt, nowMs)) hasNewAnswer = true;
  }
  for (const { message, delivery } of deliveries)
    if (delivery.failed || histories.deliveries.of(message).length > 0)
      histories.deliveries.note(message, delivery, nowMs);
  return hasNewAnswer;
}

function noteLoose(attempt: SeenAttempt, { requests }: Histories, nowMs: number): void {
  const { site, span } = attempt;
  if (!site.loose && !isLoose(attempt)) return;
  site.loose ??= new LooseRequests();
  const { loose } = site;
  // Until something fails at this site, a success that is read again has nothing new to show.
  if (offeredAsLoose.of(span) && !attempt.failed && !loose.hasFailures) return;
  offeredAsLoose.set(span, 1);
  const key = keyOf(attempt);
  if (key === null || !(attempt.failed || loose.wantsSuccess(key, requests.of(key)))) return;
  loose.note(requests, key, pastRequestOf(attempt), nowMs);
  if (attempt.retry?.basis === 'other-trace') loose.retriedAtMs = Math.max(loose.retriedAtMs, span.startMs);
}

function noteAnswer({ server, from }: SeenAttempt, nowMs: number): boolean {
  if (!server) return false;
  const { endpoint } = server.site;
  if (from) endpoint.called = true;
  const site = server.enclosingClient?.site;
  if (!site || site.peer.address === OTHER) return false;
  if (site.peer.isKnown) site.peer.answers.note(endpoint, nowMs);
  return site.answers.note(endpoint, nowMs);
}
