// The application's own instrumentation of a package wraps ours, and starts its span just before calling in.
// Most keep that span out of the context, so the only place to see it is the SDK's tracer. That is the same
// for every version and layout of the instrumentations, as ES modules and in a bundle.
import Module from 'node:module';
import type { Span, SpanKind, Tracer, TracerProvider } from '@opentelemetry/api';
import { contain } from '../faults.js';
import { hostProvider, onHostProvider } from './host.js';

/** The scope was called a library before version 2 of the SDK. */
type SdkTracer = Tracer &
  Partial<Record<'instrumentationScope' | 'instrumentationLibrary', { name: string }>>;

/** By the name of their tracer. */
const watchers = new Map<string | undefined, (span: Span) => void>();
const watchedPrototypes = new WeakSet<object>();
let spanListener: ((span: Span, kind: SpanKind | undefined) => void) | undefined;

/** `listener` is told of every span that the application's SDK starts. */
export function onHostSpan(listener: NonNullable<typeof spanListener>): void {
  spanListener = listener;
  onHostProvider(watchTracersOf);
}

export class HostInstrumentation {
  private latest: Span | undefined;

  /** `name` is the end of the package's name, as in `@opentelemetry/instrumentation-pg`. */
  constructor(name: string) {
    if (watchers.size === 0) followHostSdk();
    watchers.set(`@opentelemetry/instrumentation-${name}`, (span) => {
      this.latest = span;
    });
  }

  /**
   * The span that the instrumentation has just started, if any. Every hook must take it, or a later call would get it.
   */
  takeSpan(): Span | undefined {
    const { latest } = this;
    this.latest = undefined;
    return latest;
  }
}

/**
 * Nothing signals that an SDK has started. It starts before the packages that it instruments load, so each module load
 * checks for one.
 */
function followHostSdk(): void {
  onHostProvider(watchTracersOf);
  const prototype = Module.prototype as Module & { load(filename: string): void };
  const { load } = prototype;
  prototype.load = function (...args) {
    contain('span', hostProvider);
    load.apply(this, args);
  };
}

function watchTracersOf(provider: TracerProvider): void {
  const prototype: SdkTracer = Object.getPrototypeOf(provider.getTracer('stormgauge'));
  const { startSpan } = prototype;
  if (!startSpan || watchedPrototypes.has(prototype)) return;
  watchedPrototypes.add(prototype);
  prototype.startSpan = function (...args) {
    const span = startSpan.apply(this, args);
    watchers.get((this.instrumentationScope ?? this.instrumentationLibrary)?.name)?.(span);
    contain('span', () => spanListener?.(span, args[1]?.kind));
    return span;
  };
}
