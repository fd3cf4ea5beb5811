import { unzipSync } from 'node:zlib';
import { tooLarge } from './bodies.js';
import { ExportRefusal } from './refusal.js';

export const ENCODINGS = ['identity', 'gzip', 'deflate'];

/**
 * Synchronous on purpose. Only one request is ever inflated at a time, so any number of compression
 * bombs together cost no more memory than `maxBytes`.
 */
export function inflate(bytes: Buffer, encoding: string, maxBytes: number): Buffer | ExportRefusal {
  if (!ENCODINGS.includes(encoding))
    return new ExportRefusal('unsupported', 'The compression is not supported. Use gzip, deflate or none.');
  if (encoding === 'identity' || bytes.length === 0)
    return bytes.length > maxBytes ? tooLarge(maxBytes) : bytes;
  try {
    // Batches shrink about tenfold, so most come out in one piece.
    const chunkSize = Math.min(1024 + bytes.length * 16, 1 << 20);
    return unzipSync(bytes, { maxOutputLength: maxBytes, chunkSize });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ERR_BUFFER_TOO_LARGE') return tooLarge(maxBytes);
    return new ExportRefusal('invalid', `The request is not valid ${encoding}: ${message}.`);
  }
}
