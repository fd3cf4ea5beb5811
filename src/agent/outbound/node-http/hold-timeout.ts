// A request's timeout runs on its socket, which a request that is held or denied does not have. This runs it in the meantime.
import type { ClientRequest } from 'node:http';
import { beforeCall } from '../../before-call.js';
import { clearTimeout, setTimeout } from '../../real-timers.js';

export class HoldTimeout {
  private timeoutMs: number | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isRunning = false;
  private isDue = false;

  constructor(private readonly request: ClientRequest) {
    // The `timeout` option, or the agent's.
    const { timeout, agent } = request as { timeout?: number; agent?: { options?: { timeout?: number } } };
    this.timeoutMs = timeout ?? agent?.options?.timeout;
    this.watch(request);
    // follow-redirects, which axios uses, keeps the timeout on a wrapper that it is about to attach.
    Object.defineProperty(request, '_redirectable', {
      configurable: true,
      set: (value) => {
        Object.defineProperty(request, '_redirectable', { value, writable: true, enumerable: true });
        if (typeof value?.setTimeout === 'function') this.watch(value);
      },
    });
  }

  /** A timeout that is running goes on, unless it `isDue` now. */
  start(isDue = false): void {
    if (this.isRunning && !isDue) return;
    this.isRunning = true;
    this.isDue = isDue;
    this.restart();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.isRunning = false;
  }

  private restart(): void {
    clearTimeout(this.timer);
    if (this.timeoutMs)
      this.timer = setTimeout(() => this.request.emit('timeout'), this.isDue ? 0 : this.timeoutMs);
  }

  private watch(target: { setTimeout: unknown }): void {
    beforeCall('node-http', target, 'setTimeout', ([timeoutMs]) => {
      this.timeoutMs = Number(timeoutMs);
      if (this.isRunning) this.restart();
    });
  }
}
