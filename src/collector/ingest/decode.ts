import { type Batch, DecodeError } from '../../traces/batch.js';
import { decodeOtlpJson } from '../../traces/otlp/json.js';
import { decodeOtlpProtobuf } from '../../traces/otlp/protobuf.js';
import type { Limits } from '../limits.js';
import { isTooHeavy } from './json-weight.js';
import { ExportRefusal } from './refusal.js';

const DECODERS = { protobuf: decodeOtlpProtobuf, json: decodeOtlpJson };
export type Format = keyof typeof DECODERS;

export function decode(bytes: Buffer, format: Format, limits: Limits): Batch | ExportRefusal {
  if (format === 'json' && isTooHeavy(bytes, limits.requestBytes)) {
    const message = 'The request has more JSON objects and arrays than limits.requestBytes allows for.';
    return new ExportRefusal('too-large', message, 'requestBytes');
  }
  // An empty request is valid protobuf, and senders of JSON mean the same by it.
  const decoder = DECODERS[bytes.length === 0 ? 'protobuf' : format];
  try {
    return decoder(bytes, {
      maxAttributeDepth: limits.attributeDepth,
      maxAttributeLength: limits.attributeLength,
    });
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    if (error.reason === 'malformed')
      return new ExportRefusal('invalid', `Nothing was stored: ${error.message}`);
    const message = `Nothing was stored: an attribute is nested deeper than limits.attributeDepth (${limits.attributeDepth}).`;
    return new ExportRefusal('invalid', message, 'attributeDepth');
  }
}
