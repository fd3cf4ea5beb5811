// BullMQ: a worker hands each job to its processor through `callProcessJob`, and the job carries its own count.
import { inFrame } from '../../frame.js';
import { beginDelivery, type Message } from '../delivery.js';

interface Job {
  readonly id?: string;
  /** Deliveries that have failed. */
  readonly attemptsMade: number;
  /** Deliveries whose worker went away. */
  readonly stalledCounter?: number;
  readonly opts: { readonly attempts?: number; readonly telemetry?: { readonly metadata?: string } };
}

interface Worker {
  readonly name: string;
  readonly opts: { readonly lockDuration: number; readonly skipLockRenewal?: boolean };
  run(...args: unknown[]): unknown;
  callProcessJob(job: Job, ...rest: unknown[]): unknown;
}

/** A processor throws these to put its job aside, which is no failure and uses no attempt. */
const PUT_ASIDE = new Set(['DelayedError', 'WaitingError', 'WaitingChildrenError']);
const RATE_LIMITED = 'bullmq:rateLimitExceeded';

export function patchWorker({ Worker: { prototype } }: { Worker: { prototype: Worker } }): void {
  const { run, callProcessJob } = prototype;
  // A worker's own commands renew locks and record results. Stopping one would run a job twice.
  prototype.run = function (...args) {
    return inFrame({ exempt: true }, () => run.apply(this, args));
  };
  prototype.callProcessJob = function (...args) {
    const process = () => callProcessJob.apply(this, args);
    const delivery = beginDelivery('bullmq', () => messageOf(this, args[0]));
    return delivery ? delivery.runToEnd(process, isFailure) : process();
  };
}

function messageOf({ name, opts }: Worker, job: Job): Message {
  return {
    system: 'bullmq',
    queue: name,
    id: job.id,
    delivery: job.attemptsMade + (job.stalledCounter ?? 0) + 1,
    limit: job.opts.attempts || 1,
    // The worker renews the lock on a timer, which a held call does not stop.
    lockMs: opts.skipLockRenewal ? opts.lockDuration : Number.POSITIVE_INFINITY,
    headers: headersOf(job),
    isTracedByHost: 'if-active',
  };
}

/** BullMQ's OpenTelemetry add-on writes JSON here. Another telemetry provider may write anything. */
function headersOf({ opts }: Job): Message['headers'] {
  try {
    return Object(JSON.parse(opts.telemetry?.metadata ?? '{}'));
  } catch {
    return undefined;
  }
}

function isFailure(error: unknown): boolean {
  const { name, message } = Object(error) as Error;
  return !PUT_ASIDE.has(name) && message !== RATE_LIMITED;
}
