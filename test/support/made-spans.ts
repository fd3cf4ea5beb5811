/** Builds traces by hand, as span records, for the shapes that no recording has. */
import { Analysis } from '../../src/analysis/analysis.js';
import type { AnalysisOptions } from '../../src/analysis/options.js';
import { hashText } from '../../src/traces/hash.js';
import type { Result, Span } from '../../src/traces/span.js';
import { PLAIN_SPAN } from './plain-span.js';

export const EPOCH_MS = 1_700_000_000_000;

/** `request` is a method and a path. A `status` sets the result, as it does in a real span. */
export type Fields = Partial<Span> & { request?: string; service?: string };

let lastId = 0;

function resultOf(status: number): Result {
  if (status === 429) return 'throttled';
  return status >= 500 ? 'error' : status >= 400 ? 'rejected' : status >= 300 ? 'redirect' : 'ok';
}

/** Times are milliseconds from the trace's own start. */
export class MadeTrace {
  readonly spans: Span[] = [];
  private readonly id = ++lastId;

  constructor(private readonly offsetMs = 0) {}

  span(parent: Span | null, fromMs: number, toMs: number, fields: Fields = {}): Span {
    const {
      request = 'GET /items',
      service = parent?.resource.service ?? 'web',
      status = 200,
      ...rest
    } = fields;
    const span: Span = {
      ...PLAIN_SPAN,
      trace0: 1,
      trace1: 2,
      trace2: 3,
      trace3: this.id,
      idHigh: 7,
      idLow: ++lastId,
      parentHigh: parent?.idHigh ?? 0,
      parentLow: parent?.idLow ?? 0,
      resource: { service, namespace: '', environment: '', version: '1', instance: 'a' },
      kind: 'server',
      startMs: EPOCH_MS + this.offsetMs + fromMs,
      endMs: EPOCH_MS + this.offsetMs + toMs,
      operation: request.replace(/\d+/g, ':id'),
      method: request.split(' ')[0],
      requestHash: hashText(request),
      result: resultOf(status),
      status,
      ...rest,
    };
    this.spans.push(span);
    return span;
  }

  root(fields: Fields = {}): Span {
    return this.span(null, 0, 30_000, { request: 'GET /home', ...fields });
  }

  work(parent: Span, fromMs: number, toMs: number, fields: Fields = {}): Span {
    return this.span(parent, fromMs, toMs, {
      kind: 'internal',
      protocol: 'other',
      request: 'step',
      ...fields,
    });
  }

  /** A client span whose callee is not traced. */
  client(parent: Span | null, fromMs: number, toMs: number, fields: Fields = {}): Span {
    return this.span(parent, fromMs, toMs, { kind: 'client', peer: 'api:80', ...fields });
  }

  /** A client span and the callee's server span, which is returned. */
  call(parent: Span, callee: string, fromMs: number, toMs: number, fields: Fields = {}): Span {
    const client = this.client(parent, fromMs, toMs, { peer: `${callee}:80`, ...fields });
    return this.span(client, fromMs, toMs, {
      service: callee,
      request: fields.request,
      status: fields.status,
    });
  }

  /** Client spans of 10 ms with these statuses, and these waits between them. */
  series(parent: Span, statuses: number[], waitsMs: number | number[], fields: Fields = {}): Span[] {
    let atMs = 0;
    return statuses.map((status, index) => {
      const span = this.client(parent, atMs, atMs + 10, { status, ...fields });
      atMs += 10 + (typeof waitsMs === 'number' ? waitsMs : waitsMs[index]);
      return span;
    });
  }

  /** Each service calls the next, and every hop makes its attempts while the last service is down. */
  storm(services: string[], attempts: number[], fields: Fields = {}): this {
    const lengthMs = (hop: number): number =>
      hop === attempts.length ? 4 : attempts[hop] * (lengthMs(hop + 1) + 1);
    const descend = (parent: Span, hop: number, atMs: number) => {
      for (let i = 0; i < (attempts[hop] ?? 0); i++) {
        const fromMs = atMs + i * (lengthMs(hop + 1) + 1);
        descend(
          this.call(parent, services[hop + 1], fromMs, fromMs + lengthMs(hop + 1), {
            status: 503,
            ...fields,
          }),
          hop + 1,
          fromMs,
        );
      }
    };
    descend(
      this.span(null, 0, lengthMs(0), { service: services[0], request: 'GET /home', status: 503 }),
      0,
      0,
    );
    return this;
  }
}

/** The spans of several traces, `everyMs` apart. */
export function traces(
  count: number,
  build: (trace: MadeTrace, index: number) => void,
  everyMs = 1000,
): Span[] {
  return Array.from({ length: count }, (_, index) => {
    const trace = new MadeTrace(index * everyMs);
    build(trace, index);
    return trace.spans;
  }).flat();
}

export function analysed(spans: Span[], options: Partial<AnalysisOptions> = {}): Analysis {
  const analysis = new Analysis({ offline: true, explain: true, ...options });
  analysis.ingest(spans, options.offline === false ? EPOCH_MS : 0);
  analysis.finish();
  return analysis;
}

/** Each edge as `caller>callee calls/attempts`. */
export function edgesOf(analysis: Analysis): string[] {
  return analysis.edges().map((edge) => `${edge.caller}>${edge.callee} ${edge.calls}/${edge.attempts}`);
}

/** Evenly spread numbers from 0 to 1, the same on every run. */
export function scattered(index: number): number {
  return (index * 0.618_033_988_7) % 1;
}
