// Stands between undici and a request's handler. Handlers come in two generations, and undici tells them apart and
// checks them by their members, so the stand-in has the same ones as the handler that it stands for.
import { contain } from '../../faults.js';
import type { Watcher } from '../http/attempt.js';
import { RawHead, ResponseBody } from '../http/response.js';

type Method = (...args: unknown[]) => unknown;
export type Handler = Record<string, Method | undefined>;

/** Runs work in some request's context. */
export type Within = <T>(work: () => T) => T;

interface Controller {
  readonly aborted: boolean;
  readonly rawHeaders?: unknown;
  abort(reason: Error): void;
}

const MEMBERS =
  `onConnect onHeaders onData onComplete onError onUpgrade onBodySent onRequestSent onResponseStarted
  onRequestStart onResponseStart onResponseData onResponseEnd onResponseError onRequestUpgrade`.split(/\s+/);
const NEEDED = {
  older: ['onConnect', 'onHeaders', 'onData', 'onComplete', 'onError'],
  newer: ['onRequestStart', 'onResponseStart', 'onResponseError'],
};

/** Any other is left to undici, which mostly refuses it. */
export function isHandler(handler: Handler | undefined): handler is Handler {
  if (typeof handler !== 'object' || handler === null) return false;
  return NEEDED[handler.onRequestStart ? 'newer' : 'older'].every(
    (name) => typeof handler[name] === 'function',
  );
}

export function failHandler(handler: Handler, error: unknown, controller?: Controller): void {
  if (handler.onRequestStart) handler.onResponseError?.(controller, error);
  else handler.onError?.(error);
}

export class StandIn {
  readonly handler: Handler = {};
  private abort: ((reason: Error) => void) | undefined;
  private isAborted = false;
  private body: ResponseBody | undefined;
  /** Why the request was stopped before it had a connection. Its handler has been told. */
  private stoppedBy: Error | undefined;

  /** The handler runs in its caller's context, so that a retry which it makes belongs to the right request. */
  constructor(
    private readonly real: Handler,
    asCaller: Within,
    private readonly watcher: Watcher,
    /** A request with no signal is aborted by a wrapper, such as undici's `fetch`, which makes its own error. */
    private readonly hasSignal = false,
  ) {
    for (const name of MEMBERS) {
      const member = real[name];
      const watched = (...args: unknown[]) => {
        contain('undici', () => this.see(name, args));
        return this.stoppedBy ? undefined : asCaller(() => real[name]?.(...args));
      };
      if (member !== undefined) this.handler[name] = typeof member === 'function' ? watched : member;
    }
  }

  /** undici can abort a request only once it has a connection. */
  stop(error: Error): void {
    this.watcher.aborted(error);
    if (this.abort) {
      this.abort(error);
    } else {
      this.stoppedBy = error;
      failHandler(this.real, error);
    }
  }

  private see(name: string, args: unknown[]): void {
    const controller = args[0] as Controller | undefined;
    if (name === 'onData' || name === 'onResponseData')
      this.body?.add(args[name === 'onData' ? 0 : 1] as Buffer);
    else if (name === 'onComplete' || name === 'onResponseEnd') this.body?.end();
    else if (name === 'onHeaders') this.answered(args[0], args[3], args[1]);
    else if (name === 'onResponseStart') this.answered(args[1], args[3], args[2]);
    else if (name === 'onError') this.failed(args[0], this.isAborted);
    else if (name === 'onResponseError') this.failed(args[1], controller?.aborted === true);
    else if (name === 'onRequestStart') this.connected((error) => controller?.abort(error));
    else if (name === 'onConnect') {
      const abort = args[0] as Method;
      const watchedAbort = (reason: unknown) => {
        this.isAborted = true;
        return abort(reason);
      };
      args[0] = watchedAbort;
      this.connected(abort);
    }
  }

  private connected(abort: (reason: Error) => void): void {
    this.abort = abort;
    if (this.stoppedBy) abort(this.stoppedBy);
  }

  private answered(status: unknown, statusText: unknown, headers: unknown): void {
    if (Number(status) < 200) return;
    this.body = new ResponseBody(Number(status));
    this.watcher.answered(new RawHead(Number(status), statusText, headers), this.body);
  }

  private failed(error: unknown, isAborted: boolean): void {
    if (this.body) this.body.cut(error);
    else if (isAborted) this.watcher.aborted(error, this.hasSignal ? undefined : 'wrapper');
    else this.watcher.failed(error);
  }
}
