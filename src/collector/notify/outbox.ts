/** Works through one receiver's undelivered alerts, in order, and gives up on none that could still succeed. */
import { setTimeout as sleep } from 'node:timers/promises';
import { createPolicy } from '../../policy/create-policy.js';
import { isFailure } from '../../policy/outcome.js';
import type { Log } from '../log.js';
import type { Delivery, Notification } from '../store/records.js';
import type { Store } from '../store/store.js';
import { alertsOf } from './alert.js';
import { type Answer, post, TIMEOUT_MS } from './post.js';
import type { Receiver } from './receivers.js';

export type DeliveryResult = 'delivered' | 'failed' | 'rejected';

export interface OutboxOptions {
  store: Store;
  log: Log;
  externalUrl(): string;
  onDelivery(receiver: string, result: DeliveryResult): void;
}

const MAX_PENDING = 1000;

export class Outbox {
  /** One request is in flight at most, so backoff alone keeps these retries from being a storm. */
  private readonly policy = createPolicy({
    retry: { attempts: Number.MAX_SAFE_INTEGER },
    backoff: { baseMs: 250, maxMs: 5000, jitter: 'equal' },
    timeoutMs: TIMEOUT_MS,
    budget: 'off',
    breaker: 'off',
    classify: (result) => ('value' in result ? (result.value as Answer).outcome : undefined),
  });
  private readonly stopping = new AbortController();
  private working: Promise<void> | undefined;
  private lastProblem: string | null = null;
  private remindedAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    readonly receiver: Receiver,
    private readonly options: OutboxOptions,
  ) {}

  pending(): Delivery[] {
    return this.options.store.deliveries().filter((delivery) => delivery.receiver === this.receiver.name);
  }

  add(notification: Notification): void {
    if (this.bodiesOf([notification]).length === 0) return;
    const { store, log } = this.options;
    store.enqueue(this.receiver.name, notification);
    for (const oldest of this.pending().slice(0, -MAX_PENDING)) {
      store.dequeue(oldest);
      log.error(
        { receiver: this.receiver.name },
        `Over ${MAX_PENDING} alerts are waiting. The oldest was dropped.`,
      );
    }
  }

  /** Starts on what is pending, or else on a reminder that is due. Going one at a time keeps them in order. */
  wake(nowMs: number, standing: () => Notification[]): void {
    if (this.working || this.stopping.signal.aborted) return;
    const { repeatMs } = this.receiver;
    if (this.pending().length > 0) this.work(this.drain());
    else if (repeatMs !== undefined && nowMs - this.remindedAtMs >= repeatMs) {
      this.remindedAtMs = nowMs;
      const notifications = standing();
      if (notifications.length > 0) this.work(this.sendOnce(notifications));
    }
  }

  /** A single try, outside the queue. Returns what went wrong, if anything. */
  async sendOnce(notifications: Notification[]): Promise<string | null> {
    for (const body of this.bodiesOf(notifications)) {
      const signal = AbortSignal.any([this.stopping.signal, AbortSignal.timeout(TIMEOUT_MS)]);
      const { problem } = await this.attempt(body, signal);
      if (problem) return problem;
    }
    return null;
  }

  /** What is still pending after the grace stays in the store. */
  async close(graceMs: number): Promise<void> {
    const timer = setTimeout(() => this.stopping.abort(), graceMs);
    await this.working;
    await this.drain().catch(() => {});
    clearTimeout(timer);
    this.stopping.abort();
  }

  private work(task: Promise<unknown>): void {
    const { log } = this.options;
    this.working = task
      .catch((error) => {
        if (!this.stopping.signal.aborted)
          log.error(
            { receiver: this.receiver.name, error: String(error) },
            'Delivery stopped, and will start again.',
          );
      })
      .then(() => {
        this.working = undefined;
      });
  }

  private async drain(): Promise<void> {
    const { store, log } = this.options;
    for (let [delivery] = this.pending(); delivery; [delivery] = this.pending()) {
      const { notification } = delivery;
      const fields = {
        receiver: this.receiver.name,
        incident: notification.incident.id,
        change: notification.change,
      };
      for (const index of this.bodiesOf([notification]).keys()) {
        const { problem } = await this.persist(() => this.bodiesOf([notification])[index]);
        if (problem) log.error(fields, `The receiver refused an alert for good: ${problem}.`);
        else log.info(fields, 'Alert delivered.');
      }
      store.dequeue(delivery);
      store.flush(Date.now());
    }
  }

  /** The body is made afresh for each try, since it may say how long the alert holds from now. */
  private async persist(body: () => unknown): Promise<Answer> {
    const { signal } = this.stopping;
    for (;;) {
      const answer = await this.policy.execute((attempt) => this.attempt(body(), attempt.signal), { signal });
      if (!isFailure(answer.outcome)) return answer;
      // The policy hands back a call that is told to wait for longer than its longest backoff.
      await sleep(answer.outcome.retryAfterMs, undefined, { signal });
    }
  }

  private async attempt(body: unknown, signal: AbortSignal): Promise<Answer> {
    const { name, endpoint } = this.receiver;
    const answer = await post(endpoint, body, signal);
    if (this.stopping.signal.aborted) return answer;
    const { outcome, problem } = answer;
    const result = problem === null ? 'delivered' : outcome.kind === 'rejected' ? 'rejected' : 'failed';
    this.options.onDelivery(name, result);
    if (result === 'failed' && problem !== this.lastProblem)
      this.options.log.warn({ receiver: name }, `The receiver takes no alerts: ${problem}.`);
    this.lastProblem = problem;
    return answer;
  }

  private bodiesOf(notifications: Notification[]): unknown[] {
    const { receiver } = this;
    const externalUrl = this.options.externalUrl().replace(/\/$/, '');
    const alerts = notifications
      .flatMap((notification) => alertsOf(notification, externalUrl))
      .filter(({ labels }) => receiver.minSeverity === 'warning' || labels.severity === 'critical');
    if (alerts.length === 0) return [];
    return receiver.bodies(alerts, { receiver: receiver.name, externalUrl, nowMs: Date.now() });
  }
}
