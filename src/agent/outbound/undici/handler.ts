// Stands between undici and a request's handler. Handlers come in two generations, and undici tells them apart
// by their methods, so the stand-in has the same ones as the handler that it stands for.
import type { HeaderReader } from '../../../policy/classification.js';
import { contain } from '../../faults.js';

type Method = (...args: unknown[]) => unknown;
export type Handler = Record<string, Method | undefined>;

/** Runs work in some request's context. */
export type Within = <T>(work: () => T) => T;

interface Controller {
  readonly aborted: boolean;
  abort(reason: Error): void;
}

export interface Watcher {
  answered(status: number, header: HeaderReader): void;
  failed(error: unknown, isAborted: boolean): void;
}

const METHODS =
  `onConnect onHeaders onData onComplete onError onUpgrade onBodySent onRequestSent onResponseStarted
  onRequestStart onResponseStart onResponseData onResponseEnd onResponseError onRequestUpgrade`.split(/\s+/);

export function isHandler(handler: Handler | undefined): handler is Handler {
  return typeof (handler?.onRequestStart ? handler.onResponseError : handler?.onError) === 'function';
}

export function failHandler(handler: Handler, error: Error): void {
  if (handler.onRequestStart) handler.onResponseError?.(undefined, error);
  else handler.onError?.(error);
}

export class StandIn {
  readonly handler: Handler = {};
  private abort: ((reason: Error) => void) | undefined;
  private isAborted = false;
  /** Why the request was stopped before it had a connection. Its handler has been told. */
  private stoppedBy: Error | undefined;

  /** The handler runs in its caller's context, so that a retry which it makes belongs to the right request. */
  constructor(
    private readonly real: Handler,
    asCaller: Within,
    watcher: Watcher,
  ) {
    const { handler } = this;
    const forward = (name: string, args: unknown[]) =>
      this.stoppedBy ? undefined : asCaller(() => real[name]?.(...args));
    const set = (name: string, method: Method) => Reflect.set(handler, name, method);
    const watch = (name: string, see: Method) =>
      set(name, (...args) => {
        contain('undici', () => see(...args));
        return forward(name, args);
      });
    const answered = (status: unknown, header: HeaderReader) =>
      Number(status) >= 200 && watcher.answered(Number(status), header);
    for (const name of METHODS) if (real[name]) set(name, (...args) => forward(name, args));

    if (real.onRequestStart) {
      watch('onRequestStart', (controller) =>
        this.connected((error) => (controller as Controller).abort(error)),
      );
      watch('onResponseStart', (_, status, headers) =>
        answered(status, (name) => (headers as Record<string, unknown>)[name]?.toString()),
      );
      watch('onResponseError', (controller, error) =>
        watcher.failed(error, (controller as Controller | undefined)?.aborted === true),
      );
    }
    if (real.onConnect) {
      set('onConnect', (abort, ...rest) => {
        this.connected(abort as Method);
        const noting = (reason: unknown) => {
          this.isAborted = true;
          return (abort as Method)(reason);
        };
        return forward('onConnect', [noting, ...rest]);
      });
    }
    if (real.onHeaders) watch('onHeaders', (status, raw) => answered(status, (name) => rawHeader(raw, name)));
    if (real.onError) watch('onError', (error) => watcher.failed(error, this.isAborted));
  }

  /** undici can abort a request only once it has a connection. */
  stop(error: Error): void {
    if (this.abort) {
      this.abort(error);
    } else {
      this.stoppedBy = error;
      failHandler(this.real, error);
    }
  }

  private connected(abort: (reason: Error) => void): void {
    this.abort = abort;
    if (this.stoppedBy) abort(this.stoppedBy);
  }
}

function rawHeader(raw: unknown, name: string): string | undefined {
  if (!Array.isArray(raw)) return undefined;
  const at = raw.findIndex((each, index) => index % 2 === 0 && String(each).toLowerCase() === name);
  return at < 0 ? undefined : String(raw[at + 1]);
}
