// A span as adapters see it, whichever tracer made it.
import type * as Api from '@opentelemetry/api';
import type { OwnSpan } from './own/span.js';

export type AnySpan = Api.Span | OwnSpan;
/** What a span's children are started under. */
export type TraceContext = Api.Context | OwnSpan;

export interface SpanOptions {
  readonly kind: Api.SpanKind;
  /** A method is called only if the span may be recorded. */
  readonly attributes: Api.Attributes | (() => Api.Attributes);
}

export function attributesIn(options: SpanOptions): Api.Attributes {
  return typeof options.attributes === 'function' ? options.attributes() : options.attributes;
}

export interface Started {
  readonly span: AnySpan;
  readonly context: TraceContext;
}
