/** What the `Idempotency-Key` draft asks of a server. */
import type { RefusalReason } from '../../conventions/reasons.js';

export interface StoredAnswer {
  status: number;
  headers: Record<string, string | number | string[] | undefined>;
  /** In base64. */
  body: string;
}

/** The fingerprint is a digest of the request that first used the key. */
export type KeyRecord =
  | { state: 'running'; fingerprint: string; owner: string }
  | { state: 'finished'; fingerprint: string; answer?: StoredAnswer };

/** The draft quotes the key. Most clients do not, and both spellings name one key. */
export function parseIdempotencyKey(header: string): string | undefined {
  const quoted = /^"((?:[^"\\]|\\["\\])*)"$/.exec(header)?.[1];
  const key = quoted?.replace(/\\(.)/g, '$1') ?? header;
  const isWellFormed = quoted !== undefined || !header.startsWith('"');
  return isWellFormed && /^[\x20-\x7e]{1,255}$/.test(key) ? key : undefined;
}

export function judgeDuplicate(held: KeyRecord, fingerprint: string): RefusalReason | StoredAnswer {
  if (held.fingerprint !== fingerprint) return 'idempotency-mismatch';
  if (held.state === 'running') return 'idempotency-in-flight';
  return held.answer ?? 'idempotency-unreplayable';
}
