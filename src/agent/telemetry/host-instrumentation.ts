// The application's own instrumentation of a package wraps ours, and starts its span just before calling in.
// Most keep that span out of the context, so the only place to see it is the instrumentation's tracer.
import type { Span, Tracer } from '@opentelemetry/api';
import { whenLoaded } from '../package-hook.js';

export class HostInstrumentation {
  private latest: Span | undefined;

  /** `name` is the end of the package's name, as in `@opentelemetry/instrumentation-pg`. */
  constructor(private readonly name: string) {}

  watch(): void {
    const file = `@opentelemetry/instrumentation-${this.name}/build/src/instrumentation.js`;
    whenLoaded<Record<string, { prototype: object }>>(file, (exports) => {
      for (const [name, { prototype }] of Object.entries(exports))
        if (name.endsWith('Instrumentation')) this.watchTracerOf(prototype);
    });
  }

  /** The span that it has just started, if any. Every hook that it wraps must take it, wanted or not. */
  takeSpan(): Span | undefined {
    const { latest } = this;
    this.latest = undefined;
    return latest;
  }

  private watchTracerOf(prototype: object): void {
    const watch = (tracer: Tracer): Tracer => ({
      startActiveSpan: tracer.startActiveSpan.bind(tracer),
      startSpan: (...args) => {
        this.latest = tracer.startSpan(...args);
        return this.latest;
      },
    });
    Object.defineProperty(prototype, 'tracer', {
      configurable: true,
      get() {
        return watch(Reflect.get(Object.getPrototypeOf(prototype), 'tracer', this));
      },
    });
  }
}
