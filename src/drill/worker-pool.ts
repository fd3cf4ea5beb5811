/** Workers behind a first-in, first-out queue. Like most databases, it finishes work whose caller has left. */

export interface Capacity {
  workers: number;
  /** The time that a worker spends on a job before running it. */
  serviceMs: number;
  /** Jobs that may wait. Any more are refused. */
  queue: number;
}

type Job = () => Promise<void> | void;

const UNLIMITED: Capacity = { workers: Infinity, serviceMs: 0, queue: 0 };

export class WorkerPool {
  #capacity = UNLIMITED;
  #busy = 0;
  readonly #waiting: Job[] = [];

  resize(capacity = UNLIMITED): void {
    this.#capacity = capacity;
    this.#startWaiting();
  }

  /** False if the queue is full. */
  submit(job: Job): boolean {
    if (this.#busy >= this.#capacity.workers && this.#waiting.length >= this.#capacity.queue) return false;
    this.#waiting.push(job);
    this.#startWaiting();
    return true;
  }

  #startWaiting(): void {
    while (this.#busy < this.#capacity.workers) {
      const job = this.#waiting.shift();
      if (!job) return;
      this.#busy++;
      setTimeout(async () => {
        await job();
        this.#busy--;
        this.#startWaiting();
      }, this.#capacity.serviceMs).unref();
    }
  }
}
