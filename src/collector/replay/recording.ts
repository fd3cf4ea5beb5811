/**
 * Puts spans in the order of their arrival. Files may hold them in any order, so nothing can be played until
 * all is read. Meanwhile they are kept compressed, outside the JavaScript heap.
 */
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { groupBy } from '../../analysis/lists.js';
import type { Resource, Span } from '../../traces/span.js';
import { SetupError } from '../setup-error.js';

/** A span whose time of arrival was not recorded is taken to arrive this long after its end. */
const EXPORT_DELAY_MS = 1000;
const PERIOD_MS = 10_000;
const PACK_EVERY_SPANS = 20_000;
const MAX_BYTES = 2 * 2 ** 30;

export interface RecordedBatch {
  atMs: number;
  spans: Span[];
}

/**
 * Spans as columns of numbers: the time of arrival, then each of `fields`. A value that is no number is an index into
 * `values`. A field that is the same in all the spans has no column, and is taken from `first`.
 */
interface Block {
  length: number;
  first: Span;
  fields: (keyof Span)[];
  values: unknown[];
  columns: Buffer;
}

type Row = { atMs: number; span: Span };

export class Recording {
  private readonly blocksByPeriod = new Map<number, Block[]>();
  private readonly resources = new Map<string, Resource>();
  private readonly unpacked: Row[] = [];
  private bytes = 0;

  add(spans: readonly Span[], receivedAtMs?: number): void {
    for (const span of spans)
      this.unpacked.push({ atMs: receivedAtMs ?? span.endMs + EXPORT_DELAY_MS, span });
    if (this.unpacked.length >= PACK_EVERY_SPANS) this.pack();
  }

  /** Earliest first. It empties the recording. */
  *arrivals(): Generator<RecordedBatch> {
    const rest = groupBy(this.unpacked.splice(0), periodOf);
    for (const period of [...new Set([...this.blocksByPeriod.keys(), ...rest.keys()])].sort(
      (a, b) => a - b,
    )) {
      const rows = (this.blocksByPeriod.get(period) ?? []).flatMap(unpack).concat(rest.get(period) ?? []);
      this.blocksByPeriod.delete(period);
      let batch: RecordedBatch | undefined;
      for (const { atMs, span } of rows.sort((a, b) => a.atMs - b.atMs)) {
        if (batch && batch.atMs !== atMs) yield batch;
        if (batch?.atMs === atMs) batch.spans.push(span);
        else batch = { atMs, spans: [span] };
      }
      if (batch) yield batch;
    }
  }

  private pack(): void {
    for (const [period, rows] of groupBy(this.unpacked.splice(0), periodOf)) {
      const block = this.blockOf(rows);
      if (!this.blocksByPeriod.get(period)?.push(block)) this.blocksByPeriod.set(period, [block]);
      this.bytes += block.columns.length;
    }
    if (this.bytes > MAX_BYTES)
      throw new SetupError(
        'The recording takes over 2 GiB once compressed. Replay it a few hours at a time.',
      );
  }

  private blockOf(rows: Row[]): Block {
    const first = (rows[0] as Row).span;
    const names = Object.keys(first) as (keyof Span)[];
    // Reading all of a span's values at once is far quicker than reading each by a name in a variable.
    const table = rows.map(({ span }) => Object.values(span));
    const varying = [...names.keys()].filter((at) => table.some((row) => row[at] !== table[0]?.[at]));
    const cells = new Float64Array(rows.length * (varying.length + 1));
    const indexes = new Map<unknown, number>();
    let cell = 0;
    for (const { atMs } of rows) cells[cell++] = atMs;
    for (const at of varying)
      for (const { [at]: value } of table) {
        if (typeof value !== 'number' && !indexes.has(value)) indexes.set(value, indexes.size);
        cells[cell++] = typeof value === 'number' ? value : (indexes.get(value) as number);
      }
    const resources = new Set<unknown>(rows.map(({ span }) => span.resource));
    return {
      length: rows.length,
      first,
      fields: varying.map((at) => names[at] as keyof Span),
      values: [...indexes.keys()].map((value) =>
        resources.has(value) ? this.shared(value as Resource) : value,
      ),
      // The copy lets go of zlib's larger buffer.
      columns: Buffer.from(deflateRawSync(cells, { level: constants.Z_BEST_SPEED })),
    };
  }

  /** Each export brings its own copy of its resource. */
  private shared(resource: Resource): Resource {
    const key = JSON.stringify(resource);
    if (!this.resources.has(key)) this.resources.set(key, resource);
    return this.resources.get(key) as Resource;
  }
}

function periodOf({ atMs }: Row): number {
  return Math.floor(atMs / PERIOD_MS);
}

function unpack({ length, first, fields, values, columns }: Block): Row[] {
  const cells = new Float64Array(new Uint8Array(inflateRawSync(columns)).buffer);
  const template = { ...first };
  const rows = Array.from(cells.subarray(0, length), (atMs): Row => ({ atMs, span: { ...template } }));
  let cell = length;
  for (const field of fields) {
    const isNumber = typeof first[field] === 'number';
    for (const { span } of rows) {
      const value = cells[cell++] as number;
      (span as Record<keyof Span, unknown>)[field] = isNumber ? value : values[value];
    }
  }
  return rows;
}
