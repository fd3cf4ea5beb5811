/**
 * Reads the rows of a database that SQLite cannot open, because a page is damaged or because the disk is too full
 * for its temporary files. It visits every leaf page of the file and not the tree above them, so a damaged page costs
 * only the rows on it. It writes nothing. The layout is that of https://www.sqlite.org/fileformat2.html.
 */
import { existsSync, readFileSync } from 'node:fs';
import { upgradeDelivery, upgradeIncident } from './format-1.js';
import type { Row } from './records.js';

/** SQLite's default, with which every release has made its files. The header that states it may be the damaged part. */
const PAGE_BYTES = 4096;
const TABLE_LEAF = 0x0d;
const FIRST_FREELIST_TRUNK_AT = 32;
const WAL = { headerBytes: 32, saltAt: 16, frameHeaderBytes: 24 };
/** How much of a row stays on its leaf page, at most and at least, before the rest goes to overflow pages. */
const LOCAL = { most: PAGE_BYTES - 35, least: Math.floor(((PAGE_BYTES - 12) * 32) / 255) - 23 };

/** By page number, from 1. */
type Pages = Map<number, Buffer>;

export function salvage(path: string): Row[] {
  const pages = pagesOf(path);
  const free = new Set<number>();
  unlessDamaged(() => listFreePages(pages, free));
  const rows: Row[] = [];
  for (const [number, page] of pages) {
    if (page[0] !== TABLE_LEAF || free.has(number)) continue;
    for (let cell = 0; cell < page.readUInt16BE(3); cell++)
      unlessDamaged(() => rows.push(rowOf(payloadOf(page, page.readUInt16BE(8 + 2 * cell), pages))));
  }
  return rows;
}

/** Damage shows as an offset outside its page, a page that is missing, or text that is not JSON. */
function unlessDamaged(read: () => void): void {
  try {
    read();
  } catch {}
}

/** The pages of the file, with those that the write-ahead log has committed since in their place. */
function pagesOf(path: string): Pages {
  const read = (name: string) => (existsSync(name) ? readFileSync(name) : Buffer.alloc(0));
  const [file, log] = [read(path), read(`${path}-wal`)];
  const pages: Pages = new Map();
  for (let at = 0; at + PAGE_BYTES <= file.length; at += PAGE_BYTES)
    pages.set(at / PAGE_BYTES + 1, file.subarray(at, at + PAGE_BYTES));

  const frameBytes = WAL.frameHeaderBytes + PAGE_BYTES;
  const uncommitted: Buffer[] = [];
  for (let at = WAL.headerBytes; at + frameBytes <= log.length; at += frameBytes) {
    const frame = log.subarray(at, at + frameBytes);
    // A frame with another salt is left over from before the last checkpoint.
    if (frame.readBigUInt64BE(8) !== log.readBigUInt64BE(WAL.saltAt)) break;
    uncommitted.push(frame);
    const isCommit = frame.readUInt32BE(4) > 0;
    if (!isCommit) continue;
    for (const each of uncommitted.splice(0))
      pages.set(each.readUInt32BE(0), each.subarray(WAL.frameHeaderBytes));
  }
  return pages;
}

/** A free page may still hold rows that were deleted or replaced, such as an order from before it was undone. */
function listFreePages(pages: Pages, free: Set<number>): void {
  const header = pages.get(1) as Buffer;
  if (!header.toString('latin1').startsWith('SQLite format 3')) return;
  for (let number = header.readUInt32BE(FIRST_FREELIST_TRUNK_AT); number > 0 && !free.has(number); ) {
    const trunk = pages.get(number) as Buffer;
    free.add(number);
    for (let leaf = 0; leaf < trunk.readUInt32BE(4); leaf++) free.add(trunk.readUInt32BE(8 + 4 * leaf));
    number = trunk.readUInt32BE(0);
  }
}

function payloadOf(page: Buffer, cellAt: number, pages: Pages): Buffer {
  const [size, rowIdAt] = varint(page, cellAt);
  const [, start] = varint(page, rowIdAt);
  if (size <= LOCAL.most) return page.subarray(start, start + size);
  const fitted = LOCAL.least + ((size - LOCAL.least) % (PAGE_BYTES - 4));
  const local = fitted <= LOCAL.most ? fitted : LOCAL.least;
  const parts = [page.subarray(start, start + local)];
  for (let next = page.readUInt32BE(start + local); next > 0 && parts.length <= pages.size; ) {
    const overflow = pages.get(next) as Buffer;
    parts.push(overflow.subarray(4));
    next = overflow.readUInt32BE(0);
  }
  return Buffer.concat(parts).subarray(0, size);
}

/** Every column is text, but for the id of a delivery in format 1, which is null. */
function rowOf(payload: Buffer): Row {
  const [headerBytes, firstTypeAt] = varint(payload, 0);
  const columns: string[] = [];
  for (let typeAt = firstTypeAt, textAt = headerBytes; typeAt < headerBytes; ) {
    const [type, nextTypeAt] = varint(payload, typeAt);
    const end = textAt + Math.max(0, (type - 13) / 2);
    columns.push(payload.toString('utf8', textAt, end));
    [typeAt, textAt] = [nextTypeAt, end];
  }
  const [first, json] = [columns[0] as string, columns.at(-1) as string];
  const record = JSON.parse(json);
  if (columns.length === 3) return { collection: first, json };
  // Format 1 has a table for each collection, with the columns `id` and `body`.
  return first === ''
    ? { collection: 'deliveries', json: JSON.stringify(upgradeDelivery(record)) }
    : { collection: 'incidents', json: JSON.stringify(upgradeIncident(record)) };
}

/** The number, and where the next field starts. */
function varint(bytes: Buffer, start: number): [number, number] {
  for (let value = 0, at = start; ; ) {
    const byte = bytes.readUInt8(at++);
    value = value * 128 + (byte & 0x7f);
    if (byte < 0x80) return [value, at];
  }
}
