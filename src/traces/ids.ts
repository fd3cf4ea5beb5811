import type { Span } from './span.js';

const scratch = Buffer.alloc(16);

/** Up to four big-endian 32-bit words as lower-case hex. */
export function hexOf(...words: number[]): string {
  for (const [index, word] of words.entries()) scratch.writeInt32BE(word | 0, index * 4);
  return scratch.toString('hex', 0, words.length * 4);
}

export function traceIdOf(span: Span): string {
  return hexOf(span.trace0, span.trace1, span.trace2, span.trace3);
}

export function spanIdOf(span: Span): string {
  return hexOf(span.idHigh, span.idLow);
}
