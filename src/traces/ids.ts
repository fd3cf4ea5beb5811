import type { Span } from './span.js';

/** Big-endian 32-bit words as lower-case hex. */
export function hexOf(...words: number[]): string {
  return words.map((word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
}

export function traceIdOf(span: Span): string {
  return hexOf(span.trace0, span.trace1, span.trace2, span.trace3);
}

export function spanIdOf(span: Span): string {
  return hexOf(span.idHigh, span.idLow);
}
