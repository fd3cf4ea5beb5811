/**
 * Sends one receiver's undelivered alerts. Those about one root cause share labels, so they go in order.
 * Those about different root causes never wait for each other.
 */

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { groupBy } from '../../analysis/lists.js';
import type { DeliveryResult } from '../../conventions/collector-metrics.js';
import type { Log } from '../log.js';
import type { StoredDeliveries } from '../store/deliveries.js';
import type { AlertDelivery, News, Notification } from '../store/records.js';
import type { Store } from '../store/store.js';
import { type MessageContent, messagesFor } from './messages.js';
import { Pacing, waitAfterMs } from './pacing.js';
import { type PostResult, post } from './post.js';
import type { ReceiverRequest } from './receiver.js';
import type { Receiver } from './receivers.js';
import type { AlertingSettings } from './settings.js';

export interface DeliveryOptions {
  settings: AlertingSettings;
  store: Store;
  log: Log;
  /** Where readers reach the collector's page. */
  externalUrl(): string;
  onDelivery(receiver: string, result: DeliveryResult): void;
}

const MAX_PENDING = 1000;
const POLL_MS = 50;
/** A refused message may be the fault of a setting, such as a routing key, so it is offered again now and then. */
const REJECTED_WAIT_MS = 60_000;
const REJECTED_GIVE_UP_MS = 3_600_000;

/** How far a delivery has come in this process. */
interface Progress {
  sending: boolean;
  /** How many of its messages the receiver has taken. */
  taken: number;
  failures: number;
  /** The receiver refused the full form. */
  minimal: boolean;
  /** When it first refused the minimal form too. */
  rejectedAtMs: number | null;
  notBeforeMs: number;
}

export class Outbox {
  private readonly pacing: Pacing;
  private readonly progress = new WeakMap<AlertDelivery, Progress>();
  private readonly stopping = new AbortController();
  private reminder: AbortController | undefined;
  private remindAtMs: number;
  private timer: NodeJS.Timeout | undefined;
  private lastProblem: string | null = null;

  constructor(
    readonly receiver: Receiver,
    private readonly deliveries: StoredDeliveries,
    private readonly options: DeliveryOptions,
  ) {
    this.pacing = new Pacing(receiver.rateLimit);
    this.remindAtMs = receiver.repeatMs ? 0 : Infinity;
    // Each request in flight adds a listener to this signal. `Pacing` bounds their number.
    setMaxListeners(Infinity, this.stopping.signal);
  }

  /** Oldest first. */
  pending(): AlertDelivery[] {
    return this.deliveries.all().filter((delivery) => delivery.receiver === this.receiver.name);
  }

  add(content: News): void {
    if (this.messagesFor(content).length === 0) return;
    const { deliveries } = this;
    const earlier = this.pending().filter((other) => rootCauseOf(other) === rootCauseOf(content));
    for (const other of earlier) {
      const progress = this.progressOf(other);
      // A waiting update is obsolete, since this notification has newer figures.
      if (isUpdate(other) && !content.acknowledgement && !progress.sending) deliveries.remove(other);
      if (isPage(content)) progress.notBeforeMs = 0;
    }
    deliveries.add({ ...content, receiver: this.receiver.name });
    // A reminder in flight has the old state, and would overwrite this change if it arrived after it.
    this.reminder?.abort();
  }

  /** Starts to send what is pending, and a reminder of the `standing` alerts if one is due. */
  wake(nowMs: number, standing: () => Notification[]): void {
    this.dropExpired(nowMs);
    this.sendDue();
    if (this.reminder || nowMs < this.remindAtMs) return;
    const waiting = new Set(this.pending().map(rootCauseOf));
    const reminders = standing().filter(({ incident }) => !waiting.has(incident.rootCause));
    void this.remind(reminders, nowMs);
  }

  /** Goes on sending for up to `graceMs`. What is still pending then stays in the store, for the next start. */
  async close(graceMs: number): Promise<void> {
    const untilMs = performance.now() + graceMs;
    const canFinish = () =>
      this.queues().some(([first]) => first && this.progressOf(first).notBeforeMs < untilMs);
    this.sendDue();
    while (canFinish() && performance.now() < untilMs) await sleep(POLL_MS / 5);
    this.stopping.abort();
    this.reminder?.abort();
    clearTimeout(this.timer);
  }

  /** A reminder gets one try, outside the queue. One that a change cuts short is due again at once. */
  private async remind(notification: Notification[], nowMs: number): Promise<void> {
    this.reminder = new AbortController();
    const { signal } = this.reminder;
    try {
      for (const message of this.messagesFor({ notification }))
        if ((await this.attempt(message, signal)).result !== 'delivered') break;
    } catch (error) {
      this.options.log.error({ error: (error as Error).stack }, 'A reminder failed.');
    }
    if (!signal.aborted) this.remindAtMs = nowMs + (this.receiver.repeatMs ?? Infinity);
    this.reminder = undefined;
  }

  private messagesFor(content: MessageContent, minimal = false) {
    const { store, externalUrl } = this.options;
    return messagesFor(this.receiver, store.clock.inWallTime(content), externalUrl(), minimal);
  }

  /** The pending deliveries of each root cause, oldest first. */
  private queues(): AlertDelivery[][] {
    return [...groupBy(this.pending(), rootCauseOf).values()];
  }

  /** Starts the first delivery of each queue, as far as pacing allows. Those that will page someone go first. */
  private sendDue(): void {
    clearTimeout(this.timer);
    if (this.stopping.signal.aborted) return;
    const nowMs = performance.now();
    const queues = this.queues();
    const heads = queues.flatMap((queue) => {
      const [delivery] = queue as [AlertDelivery];
      const progress = this.progressOf(delivery);
      if (progress.sending) return [];
      if (progress.rejectedAtMs !== null && queue.slice(1).some(changesState)) {
        this.drop(delivery, 'the receiver refuses it, and its incident has since escalated or ended');
        return [];
      }
      const urgent = queue.some(isPage) && queue.at(-1)?.notification.incident.status === 'firing';
      return progress.notBeforeMs <= nowMs ? [{ delivery, progress, urgent }] : [];
    });
    heads.sort(
      (a, b) => Number(b.urgent) - Number(a.urgent) || a.progress.notBeforeMs - b.progress.notBeforeMs,
    );
    for (const { delivery, progress, urgent } of heads) {
      const finish = this.pacing.begin({ urgent, isRetry: progress.notBeforeMs > 0 }, nowMs);
      if (!finish) continue;
      this.send(delivery, progress, finish).catch((error: Error) => {
        finish({ result: 'rejected', problem: error.message }, performance.now());
        this.drop(delivery, `the collector could not write it (${error.message})`);
      });
    }
    if (queues.length > 0) this.timer = setTimeout(() => this.sendDue(), POLL_MS).unref();
  }

  private async send(
    delivery: AlertDelivery,
    progress: Progress,
    finish: (answer: PostResult, nowMs: number) => void,
  ): Promise<void> {
    const { store, log } = this.options;
    // Messages are made anew for each try, since Alertmanager's `endsAt` counts from the time of sending.
    const messages = this.messagesFor(delivery, progress.minimal);
    const message = messages[progress.taken];
    progress.sending = true;
    const answer: PostResult = message
      ? await this.attempt(message, this.stopping.signal)
      : { result: 'delivered' };
    progress.sending = false;
    if (this.stopping.signal.aborted) return;
    const nowMs = performance.now();
    finish(answer, nowMs);

    if (answer.result === 'failed')
      progress.notBeforeMs = nowMs + (answer.waitMs ?? waitAfterMs(++progress.failures));
    else if (answer.result === 'rejected') this.onRejected(delivery, progress, answer.problem, nowMs);
    else if (++progress.taken < messages.length) progress.notBeforeMs = 0;
    else {
      log.info(this.fieldsOf(delivery), 'Alert delivered.');
      this.deliveries.remove(delivery);
      store.flush(store.clock.nowMs());
    }
    this.sendDue();
  }

  private onRejected(delivery: AlertDelivery, progress: Progress, problem: string, nowMs: number): void {
    const { log } = this.options;
    if (!progress.minimal) {
      progress.minimal = true;
      log.warn(this.fieldsOf(delivery), `The receiver refused an alert: ${problem}. Sending a minimal one.`);
      return;
    }
    if (progress.rejectedAtMs === null)
      log.error(
        this.fieldsOf(delivery),
        `The receiver refused a minimal alert too: ${problem}. Check its address and key. The alert is kept.`,
      );
    progress.rejectedAtMs ??= nowMs;
    progress.notBeforeMs = nowMs + REJECTED_WAIT_MS;
    if (!isPage(delivery) && nowMs - progress.rejectedAtMs > REJECTED_GIVE_UP_MS)
      this.drop(delivery, 'the receiver has refused it for an hour');
  }

  private async attempt(request: ReceiverRequest, signal: AbortSignal): Promise<PostResult> {
    const { name } = this.receiver;
    const answer = await post(request, signal);
    if (signal.aborted) return answer;
    this.options.onDelivery(name, answer.result);
    const problem = answer.result === 'failed' ? answer.problem : null;
    if (problem && problem !== this.lastProblem)
      this.options.log.warn({ receiver: name }, `The receiver takes no alerts: ${problem}.`);
    this.lastProblem = problem;
    return answer;
  }

  private dropExpired(nowMs: number): void {
    const pending = this.pending();
    for (const [index, delivery] of pending.entries()) {
      if (index < pending.length - MAX_PENDING) this.drop(delivery, `over ${MAX_PENDING} are waiting`);
      else if (nowMs - delivery.notification.atMs > this.options.settings.store.retention)
        this.drop(delivery, 'it is older than store.retention');
    }
  }

  private drop(delivery: AlertDelivery, why: string): void {
    this.deliveries.remove(delivery);
    this.options.onDelivery(this.receiver.name, 'dropped');
    this.options.log.error(this.fieldsOf(delivery), `An alert was dropped: ${why}.`);
  }

  private progressOf(delivery: AlertDelivery): Progress {
    const progress = this.progress.get(delivery) ?? {
      sending: false,
      taken: 0,
      failures: 0,
      minimal: false,
      rejectedAtMs: null,
      notBeforeMs: 0,
    };
    this.progress.set(delivery, progress);
    return progress;
  }

  private fieldsOf({ notification: { incident, change }, acknowledgement }: AlertDelivery): object {
    const what = acknowledgement ? 'acknowledged' : change;
    return { receiver: this.receiver.name, incident: incident.id, change: what };
  }
}

function rootCauseOf({ notification }: News): string {
  return notification.incident.rootCause;
}

function isPage({ notification: { change }, acknowledgement }: News): boolean {
  return !acknowledgement && (change === 'opened' || change === 'escalated');
}

function isUpdate({ notification, acknowledgement }: News): boolean {
  return !acknowledgement && notification.change === 'updated';
}

function changesState(content: News): boolean {
  return !content.acknowledgement && !isUpdate(content);
}
