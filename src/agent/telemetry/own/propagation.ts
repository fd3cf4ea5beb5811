// The trace headers that the agent's own tracer reads and writes, as OTEL_PROPAGATORS says. W3C's are on every
// request, so they are handled here as text. B3 and Jaeger go through OpenTelemetry's propagators.
import type { TextMapPropagator } from '@opentelemetry/api';
import { api } from '../api.js';
import { chosenBy, listedIn } from '../variables.js';
import type { Carried, OwnSpan } from './span.js';

type Received = Readonly<Record<string, unknown>>;

interface Format {
  read(headers: Received, carried: { -readonly [Key in keyof Carried]: Carried[Key] }): void;
  write(span: OwnSpan, headers: Record<string, string>): void;
}

const TRACEPARENT =
  /^\s*(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-.*)?\s*$/;

function parseTraceparent(header: unknown): Carried['parent'] {
  const match = header ? TRACEPARENT.exec(String(header)) : null;
  if (!match) return undefined;
  const [, version, traceId = '', spanId = '', flags = '', more] = match;
  return version === '00' && more ? undefined : { traceId, spanId, traceFlags: Number.parseInt(flags, 16) };
}

/** A message's header may hold anything, and a character that HTTP forbids would fail the call that carries it on. */
function passable(header: unknown, maxLength: number): string | undefined {
  if (!header) return undefined;
  const text = String(header);
  return text.length <= maxLength && /^[ -~]+$/.test(text) ? text : undefined;
}

/** Version 00 defines the two lowest flags: sampled, and random. */
const FLAGS = ['-00', '-01', '-02', '-03'];

const tracecontext: Format = {
  read(headers, carried) {
    const parent = parseTraceparent(headers.traceparent);
    if (!parent) return;
    carried.parent = parent;
    carried.tracestate = passable(headers.tracestate, 512);
  },
  write({ trace, id }, headers) {
    headers.traceparent = `00-${trace.id}-${id}${FLAGS[trace.flags & 3]}`;
    if (trace.carried.tracestate) headers.tracestate = trace.carried.tracestate;
  },
};

const baggage: Format = {
  read(headers, carried) {
    carried.baggage = passable(headers.baggage, 8192);
  },
  write({ trace }, headers) {
    if (trace.carried.baggage) headers.baggage = trace.carried.baggage;
  },
};

function stock(propagator: TextMapPropagator): Format {
  const { trace, ROOT_CONTEXT, defaultTextMapGetter, defaultTextMapSetter } = api();
  return {
    read(headers, carried) {
      carried.context = propagator.extract(carried.context ?? ROOT_CONTEXT, headers, defaultTextMapGetter);
      const parent = trace.getSpanContext(carried.context);
      if (parent && trace.isSpanContextValid(parent)) carried.parent = parent;
    },
    write(span, headers) {
      const context = trace.setSpanContext(span.trace.carried.context ?? ROOT_CONTEXT, span.spanContext());
      propagator.inject(context, headers, defaultTextMapSetter);
    },
  };
}

const b3 = () => require('@opentelemetry/propagator-b3') as typeof import('@opentelemetry/propagator-b3');
const jaeger = () =>
  require('@opentelemetry/propagator-jaeger') as typeof import('@opentelemetry/propagator-jaeger');

const FORMATS = {
  tracecontext: () => tracecontext,
  baggage: () => baggage,
  b3: () => stock(new (b3().B3Propagator)()),
  b3multi: () => stock(new (b3().B3Propagator)({ injectEncoding: b3().B3InjectEncoding.MULTI_HEADER })),
  jaeger: () => stock(new (jaeger().JaegerPropagator)()),
};

export function formatsFromEnvironment(): Format[] {
  if (listedIn('OTEL_PROPAGATORS')?.includes('none')) return [];
  const chosen = chosenBy('OTEL_PROPAGATORS', FORMATS);
  // If no name in the list is valid, the defaults apply. Otherwise a typo would cut every trace at this service.
  return chosen?.length ? chosen.map((make) => make()) : [tracecontext, baggage];
}
