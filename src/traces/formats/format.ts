import type { JsonObject } from '../json-shape.js';
import type { BatchBuilder } from '../meaning/builder.js';

/** One way of writing traces as JSON. */
export interface JsonFormat {
  recognises(document: JsonObject): boolean;
  add(builder: BatchBuilder, document: JsonObject): void;
  /** Whether a client span and its server span may have one id. */
  sharesIds: boolean;
}
