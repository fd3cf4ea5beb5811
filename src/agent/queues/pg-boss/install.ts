// pg-boss: `work` takes a handler for batches of jobs, one by default, and each job carries its own count.
import { disguise } from '../../before-call.js';
import { inFrame } from '../../frame.js';
import { beginDelivery, type Message } from '../delivery.js';

interface Job {
  readonly id: string;
  readonly retryCount?: number;
  /** Only with `includeMetadata`. */
  readonly retryLimit?: number;
  readonly expireInSeconds: number;
}

type Handler = (jobs: Job[], ...rest: unknown[]) => unknown;

interface Boss {
  work(queue: string, ...rest: unknown[]): unknown;
}

export function patchBoss({ PgBoss: { prototype } }: { PgBoss: { prototype: Boss } }): void {
  const { work } = prototype;
  prototype.work = disguise(function (this: Boss, queue: string, ...rest: unknown[]) {
    const args = rest.map((each) => (typeof each === 'function' ? watched(queue, each as Handler) : each));
    // A worker's own queries fetch jobs and record results. Stopping one would run a job twice.
    return inFrame({ exempt: true }, () => work.call(this, queue, ...args));
  }, work);
}

function watched(queue: string, handler: Handler): Handler {
  return (...args) => {
    const delivery = beginDelivery('pg-boss', () => messageOf(queue, args[0]));
    return delivery ? delivery.runToEnd(() => handler(...args)) : handler(...args);
  };
}

/** A batch is a redelivery only if every job in it is one. */
function messageOf(queue: string, jobs: Job[]): Message {
  const only = jobs.length === 1 ? jobs[0] : undefined;
  const least = (read: (job: Job) => number) => jobs.reduce((min, job) => Math.min(min, read(job)), Infinity);
  return {
    system: 'pg-boss',
    queue,
    id: only?.id,
    delivery: least((job) => job.retryCount ?? 0) + 1,
    limit: only?.retryLimit === undefined ? undefined : only.retryLimit + 1,
    lockMs: least((job) => job.expireInSeconds) * 1000,
    isTracedByHost: 'if-active',
    attributes: { 'messaging.batch.message_count': only ? undefined : jobs.length },
  };
}
