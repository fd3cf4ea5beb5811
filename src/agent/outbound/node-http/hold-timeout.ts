// A request's timeout runs on its socket, which a request that is held or denied does not have. This runs it in the meantime.
import type { ClientRequest } from 'node:http';
import { beforeCall } from '../../before-call.js';
import { clearTimeout, setTimeout } from '../../real-timers.js';

const HOLD_TIMEOUT = Symbol('stormgauge.holdTimeout');

/**
 * follow-redirects, which axios uses, keeps the timeout on a wrapper that it attaches just after making the request.
 * All requests share this setter: one of its own would put each request into V8's slow dictionary mode.
 */
const AWAITING_WRAPPER: PropertyDescriptor = {
  configurable: true,
  set(this: { [HOLD_TIMEOUT]: HoldTimeout }, value) {
    Object.defineProperty(this, '_redirectable', { value, writable: true, enumerable: true });
    if (typeof value?.setTimeout === 'function')
      beforeCall('node-http', value, 'setTimeout', (args) => this[HOLD_TIMEOUT].set(args[0]));
  },
};

export class HoldTimeout {
  private timeoutMs: number | undefined;
  private timer: NodeJS.Timeout | undefined = undefined;
  private isRunning = false;
  private isDue = false;

  constructor(
    private readonly request: ClientRequest,
    isWrapped: boolean,
  ) {
    // The `timeout` option, or the agent's.
    const { timeout, agent } = request as { timeout?: number; agent?: { options?: { timeout?: number } } };
    this.timeoutMs = timeout ?? agent?.options?.timeout;
    if (!isWrapped) return;
    Reflect.set(request, HOLD_TIMEOUT, this);
    Object.defineProperty(request, '_redirectable', AWAITING_WRAPPER);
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

  /** The application has called `setTimeout`. */
  set(timeoutMs: unknown): void {
    this.timeoutMs = Number(timeoutMs);
    if (this.isRunning) this.restart();
  }
}
