/** What every decoder takes and gives. A batch decodes whole, or throws a DecodeError. */
import type { Span } from './span.js';

export interface DecodeLimits {
  /** Arrays and maps nested deeper than this, in an attribute that we read, refuse the batch. */
  maxAttributeDepth: number;
  /** Past this many characters, a value that we read counts only through a hash. */
  maxAttributeLength: number;
}

export const DEFAULT_DECODE_LIMITS: DecodeLimits = { maxAttributeDepth: 16, maxAttributeLength: 4096 };

export interface Batch {
  spans: Span[];
  /** Spans left out because they have no usable id. */
  rejected: number;
  /** Why the first of them was left out, or empty. */
  rejection: string;
  /** Attribute values cut to `maxAttributeLength`. */
  truncated: number;
}

/** Its message never quotes the input, which may hold secrets. */
export class DecodeError extends Error {
  constructor(
    message: string,
    readonly reason: 'malformed' | 'attribute-depth' = 'malformed',
  ) {
    super(message);
  }
}

export function checkDepth(depth: number, { maxAttributeDepth }: DecodeLimits): void {
  if (depth <= maxAttributeDepth) return;
  throw new DecodeError(
    `an attribute is nested deeper than the limit of ${maxAttributeDepth} (maxAttributeDepth)`,
    'attribute-depth',
  );
}
