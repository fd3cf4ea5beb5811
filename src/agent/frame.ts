// What the agent carries along the application's asynchronous flow. It has a store of its own, so that
// it works the same with no OpenTelemetry SDK, with ours, and with one that the application starts later.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import type { Scope } from './scope.js';
import type { TraceContext } from './telemetry/span.js';

export interface Frame {
  /** The inbound request or job being served. */
  readonly scope?: Scope | undefined;
  /** The parent of new spans. */
  readonly trace?: TraceContext | undefined;
  /** Set while `fetch` runs, for the undici requests that it makes. */
  readonly fetching?: { readonly ended: boolean } | undefined;
  /** Calls are counted and traced, but never held, denied or timed out: a queue's own acks and lock renewals. */
  readonly exempt?: boolean | undefined;
  /** Set while the agent sends its own telemetry. */
  readonly exporting?: boolean;
}

const store = new AsyncLocalStorage<Frame>();
const NO_FRAME: Frame = {};
const EXPORTING: Frame = { exporting: true };

export function currentFrame(): Frame {
  return store.getStore() ?? NO_FRAME;
}

/** The scope that still governs the frame's calls. */
export function scopeOf({ scope }: Frame): Scope | undefined {
  return scope?.state === 'finished' ? undefined : scope;
}

export function inFrame<T>(frame: Frame, work: () => T): T {
  return store.run(frame, work);
}

/**
 * Ties `work` to the present frame, and to every other tracer's context. `AsyncResource.bind` would define an
 * accessor on each function, which is slow and keeps the function's request alive until a full collection.
 */
export function bindToCaller<Value>(work: (value?: Value) => void): (value?: Value) => void {
  const resource = new AsyncResource('stormgauge');
  return (value) => resource.runInAsyncScope(work, undefined, value);
}

/** For work that has no function to wrap: the frame lasts for the rest of the current asynchronous flow. */
export function enterFrame(frame: Frame): void {
  store.enterWith(frame);
}

/** Calls made by `work` are neither traced nor governed. */
export function asExporter<T>(work: () => T): T {
  return store.run(EXPORTING, work);
}
