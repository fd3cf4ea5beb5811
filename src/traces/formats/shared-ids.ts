/**
 * In Zipkin, a client span and its server span may have one id, and one span may be reported in pieces. This buffers
 * each trace for a while, and then emits it as ordinary parents and children.
 */
import { hashUnit, scramble } from '../hash.js';
import { spanIdOf, traceIdOf } from '../ids.js';
import type { Span } from '../span.js';

const MAX_BUFFERED_SPANS = 200_000;

export class SharedIds {
  private readonly traces = new Map<string, Span[]>();
  private buffered = 0;

  constructor(private readonly emit: (spans: Span[]) => void) {}

  add(spans: Span[]): void {
    for (const span of spans) append(this.traces, traceIdOf(span), span);
    this.buffered += spans.length;
    if (this.buffered > MAX_BUFFERED_SPANS) this.release(MAX_BUFFERED_SPANS / 2);
  }

  /** Emits the oldest traces, until no more than `keep` spans are buffered. */
  release(keep = 0): void {
    for (const [id, spans] of this.traces) {
      if (this.buffered <= keep) return;
      this.traces.delete(id);
      this.buffered -= spans.length;
      this.emit(separate(spans));
    }
  }
}

function separate(trace: Span[]): Span[] {
  const byId = new Map<string, Span[]>();
  for (const span of trace) append(byId, spanIdOf(span), span);
  const spans: Span[] = [];
  /** The server halves, by the id that they had and their service, in order of start. */
  const halves = new Map<string, Span[]>();
  for (const records of byId.values()) {
    const whole = joinPieces(records).sort((a, b) => a.startMs - b.startMs);
    const shared = whole.some((span) => span.kind === 'client');
    for (const span of whole) {
      spans.push(span);
      if (!shared || span.kind !== 'server') continue;
      append(halves, `${span.idHigh} ${span.idLow} ${span.resource.service}`, span);
      span.parentHigh = span.idHigh;
      span.parentLow = span.idLow;
      // Made from the start time, so that a record read twice is still one span.
      span.idLow = scramble(hashUnit(span.idLow, (span.startMs * 1000) % 2 ** 31));
      span.idHigh = ~span.idHigh;
    }
  }
  const moved = new Set([...halves.values()].flat());
  for (const span of spans) {
    const candidates = halves.get(`${span.parentHigh} ${span.parentLow} ${span.resource.service}`);
    if (!candidates || moved.has(span)) continue;
    const parent = lastStartedBy(candidates, span.startMs);
    span.parentHigh = parent.idHigh;
    span.parentLow = parent.idLow;
  }
  return spans;
}

/** Zipkin may report late tags as a second record with no start time. Only a failure is taken from such a piece. */
function joinPieces(records: Span[]): Span[] {
  const timed = new Map(
    records.filter((span) => span.startMs > 0).map((span) => [span.resource.service, span]),
  );
  return records.filter((piece) => {
    const span = timed.get(piece.resource.service);
    if (piece.startMs > 0 || !span || (piece.kind !== 'internal' && piece.kind !== span.kind)) return true;
    if (piece.result !== 'ok') Object.assign(span, { result: piece.result, status: piece.status });
    return false;
  });
}

function lastStartedBy(spans: Span[], timeMs: number): Span {
  let [low, high] = [0, spans.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((spans[middle] as Span).startMs <= timeMs) low = middle;
    else high = middle - 1;
  }
  return spans[low] as Span;
}

function append(groups: Map<string, Span[]>, key: string, span: Span): void {
  const group = groups.get(key);
  if (group) group.push(span);
  else groups.set(key, [span]);
}
