/**
 * Finds the deliveries that are redeliveries, and the calls in them that repeat a failed one. A queue's own count is
 * believed. Without one, a message is redelivered if it comes to the same consumer again after its handling failed.
 *
 * Attempt numbers start again in each delivery: the queue is a hop of its own, so deliveries and attempts multiply.
 */
import { applicationRetrier } from '../../conventions/retriers.js';
import { hashText } from '../../traces/hash.js';
import { byStart, MAX_NUMBER } from '../buffer/buffered-span.js';
import { observation, SUCCESS_ROW } from '../clients/client-profile.js';
import { bucketOf, NOT_REPEATED } from '../clients/gap-counts.js';
import { type AttemptHistory, placeOf } from '../clients/history.js';
import { mix } from '../hash.js';
import { groupBy } from '../lists.js';
import {
  CLOCK_GRAIN_MS,
  type PastDelivery,
  type Reading,
  type SeenAttempt,
  type SpanNode,
} from './reading.js';

const MAX_FAILED_CALLS = 8;
/**
 * A redelivery may seem to start this long before the last delivery ended: it may run on a host with another clock, or
 * begin before the failed one's span is closed.
 */
const OVERLAP_MS = 25 * CLOCK_GRAIN_MS;

export function followDeliveries(
  attempts: readonly SeenAttempt[],
  log: AttemptHistory<PastDelivery>,
): Reading['deliveries'] {
  if (!attempts.some(({ kind }) => kind === 'delivery')) return [];
  const sorted = attempts.toSorted((a, b) => byStart(a.span, b.span));
  const calls = groupBy(
    sorted.filter(({ kind }) => kind === 'call'),
    (call) => call.inbound,
  );
  const byMessage = groupBy(
    sorted.filter(({ kind }) => kind === 'delivery'),
    (delivery) => messageOf(delivery, log),
  );
  return [...byMessage].flatMap(([message, deliveries]) => {
    const history = message === null ? [] : [...log.of(message)];
    const inTrace = new Map<PastDelivery, SeenAttempt>();
    return deliveries.flatMap((attempt) => {
      const own = calls.get(attempt.node) ?? [];
      const delivery = recordOf(attempt, own, history);
      const place = placeOf(history, delivery);
      const before = history[place - 1];
      attempt.number = numberOf(attempt, delivery, history, place);
      const isCopy = before !== undefined && !follows(delivery, before);
      if (isCopy || !delivery.failed)
        attempt.observed = observation(SUCCESS_ROW, isCopy ? bucketOf(0) : NOT_REPEATED);
      if (attempt.number > 1) {
        markRedelivery(attempt, before, before && inTrace.get(before));
        markRepeatedCalls(own, before);
        const location = own.find(({ retry }) => retry?.basis === 'redelivery')?.marks.retrier?.location;
        if (location)
          attempt.redeliveredBy = applicationRetrier(
            location,
            attempt.site.queue?.service.queueSystem || 'the queue',
          );
      }
      if (message === null) return [];
      history.splice(place, history[place]?.id === delivery.id ? 1 : 0, delivery);
      inTrace.set(delivery, attempt);
      return [{ message, delivery }];
    });
  });
}

/** A message with no id is known by the span that published it, whose context comes with each delivery. */
function messageOf({ span, site, node }: SeenAttempt, log: AttemptHistory<PastDelivery>): number | null {
  // By name, since an idle service is forgotten sooner than a message is.
  const { plainName, scope } = site.service;
  const consumer = hashText(
    [plainName, scope.namespace, scope.environment, site.queue?.service.plainName].join(),
  );
  if (span.detailHash !== 0) return mix(consumer, span.detailHash);
  if (span.isRoot) return null;
  const message = mix(mix(consumer, span.parentHigh), span.parentLow);
  const isKnown = node.parent ? node.parent.site.kind === 'producer' : log.of(message).length > 0;
  return isKnown ? message : null;
}

function recordOf(
  attempt: SeenAttempt,
  calls: readonly SeenAttempt[],
  history: readonly PastDelivery[],
): PastDelivery {
  const { span, node } = attempt;
  const record = {
    id: mix(span.idHigh, span.idLow),
    parent: mix(span.parentHigh, span.parentLow),
    startMs: span.startMs,
    endMs: span.endMs,
    failed: attempt.failed || (calls.at(-1)?.failed ?? false),
    statedNumber: span.markedAttempt,
    failedCalls: calls
      .filter((call) => call.result !== 'ok' && call.result !== 'redirect' && !call.next)
      .slice(-MAX_FAILED_CALLS)
      .map(({ span: { requestHash, endMs }, result, status }) => ({ requestHash, endMs, result, status })),
  };
  // A repeating job may reuse one id for every run, but each run has a publish span of its own.
  if (record.statedNumber === 0 && isFreshPublish(node.parent))
    if (history[placeOf(history, record) - 1]?.parent !== record.parent) record.statedNumber = 1;
  return record;
}

/** Whether the parent is a new publish. One made while handling a message may be the queue's own requeue. */
function isFreshPublish(parent: SpanNode | null): boolean {
  const isWhole = parent?.top.role === 'entry' || parent?.top.span.isRoot === true;
  return parent?.site.kind === 'producer' && isWhole && parent.top.site.kind !== 'consumer';
}

/** Whether it can be the redelivery of `before`: that one failed, and had ended, give or take the clocks' skew. */
function follows(delivery: PastDelivery, before: PastDelivery): boolean {
  const overlapMs = before.endMs - delivery.startMs;
  return before.failed && overlapMs <= Math.min(OVERLAP_MS, (before.endMs - before.startMs) / 2 + 0.5);
}

/** The delivery's number. RabbitMQ says only "redelivered", so the run of deliveries before it is counted too. */
function numberOf(
  { site, span }: SeenAttempt,
  delivery: PastDelivery,
  history: readonly PastDelivery[],
  place: number,
): number {
  if (delivery.statedNumber === 0 && site.profileOf(span.requestHash).getsCopies) return 1;
  let number = 1;
  let current = delivery;
  for (let back = 0; back < MAX_NUMBER; back++) {
    number = Math.max(number, Math.max(1, current.statedNumber) + back);
    const before = history[place - back - 1];
    if (!before || current.statedNumber === 1) break;
    if (current.statedNumber === 0 && !follows(current, before)) break;
    current = before;
  }
  return Math.min(number, MAX_NUMBER);
}

function markRedelivery(
  attempt: SeenAttempt,
  before: PastDelivery | undefined,
  previous: SeenAttempt | undefined,
): void {
  attempt.retry = {
    basis: attempt.span.markedAttempt > 1 ? 'marker' : 'repeat',
    afterResult: before?.failed ? 'error' : 'ok',
    afterStatus: -1,
    waitMs: before ? Math.max(0, attempt.span.startMs - before.endMs) : Number.NaN,
  };
  if (!previous) return;
  attempt.previous = previous;
  previous.next = attempt;
}

/**
 * Marks the calls of a redelivery that repeat a call which failed in the delivery `before`. If that delivery was not
 * seen, a call is taken for a repeat when it is the only one, or when it fails now.
 */
function markRepeatedCalls(calls: readonly SeenAttempt[], before: PastDelivery | undefined): void {
  const firsts = calls.filter((call) => !call.retry && !call.denied);
  const unmatched = [...(before?.failedCalls ?? [])];
  for (const call of firsts) {
    const index = unmatched.findIndex(({ requestHash }) => requestHash === call.span.requestHash);
    const failed = index < 0 ? undefined : unmatched.splice(index, 1)[0];
    if (!failed && (before || !(call.failed || firsts.length === 1))) continue;
    call.retry = {
      basis: 'redelivery',
      afterResult: failed?.result ?? 'ok',
      afterStatus: failed?.status ?? -1,
      waitMs: failed ? Math.max(0, call.span.startMs - failed.endMs) : Number.NaN,
    };
  }
}
