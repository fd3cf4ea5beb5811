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

/** Spans as columns of numbers: the time of arrival, then each field. Other values are indexes into `values`. */
interface Block {
  length: number;
  template: Span;
  values: unknown[];
  columns: Buffer;
}

export class Recording {
  private readonly blocksByPeriod = new Map<number, Block[]>();
  private readonly resources = new Map<string, Resource>();
  private loose: { atMs: number; span: Span }[] = [];
  private bytes = 0;

  add(spans: readonly Span[], receivedAtMs?: number): void {
    for (const span of spans) this.loose.push({ atMs: receivedAtMs ?? span.endMs + EXPORT_DELAY_MS, span });
    if (this.loose.length >= PACK_EVERY_SPANS) this.pack();
  }

  /** Earliest first. It empties the recording. */
  *arrivals(): Generator<RecordedBatch> {
    this.pack();
    for (const period of [...this.blocksByPeriod.keys()].sort((a, b) => a - b)) {
      const byTime = new Map<number, Span[]>();
      for (const block of this.blocksByPeriod.get(period) ?? []) unpack(block, byTime);
      this.blocksByPeriod.delete(period);
      for (const [atMs, spans] of [...byTime].sort(([a], [b]) => a - b)) yield { atMs, spans };
    }
  }

  private pack(): void {
    for (const [key, rows] of groupBy(this.loose, ({ atMs }) => String(Math.floor(atMs / PERIOD_MS)))) {
      const block = this.blockOf(rows);
      const blocks = this.blocksByPeriod.get(Number(key)) ?? [];
      blocks.push(block);
      this.blocksByPeriod.set(Number(key), blocks);
      this.bytes += block.columns.length;
    }
    this.loose = [];
    if (this.bytes > MAX_BYTES)
      throw new SetupError(
        'The recording takes over 2 GiB once compressed. Replay it a few hours at a time.',
      );
  }

  private blockOf(rows: Recording['loose']): Block {
    const template = (rows[0] as Recording['loose'][number]).span;
    const fields = Object.keys(template) as (keyof Span)[];
    const cells = new Float64Array(rows.length * (fields.length + 1));
    const indexes = new Map<unknown, number>();
    let cell = 0;
    for (const { atMs } of rows) cells[cell++] = atMs;
    for (const field of fields) {
      const isNumber = typeof template[field] === 'number';
      for (const { span } of rows) {
        const value = span[field];
        if (!isNumber && !indexes.has(value)) indexes.set(value, indexes.size);
        cells[cell++] = (isNumber ? value : indexes.get(value)) as number;
      }
    }
    const resources = new Set<unknown>(rows.map(({ span }) => span.resource));
    return {
      length: rows.length,
      template,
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

function unpack({ length, template, values, columns }: Block, byTime: Map<number, Span[]>): void {
  const cells = new Float64Array(new Uint8Array(inflateRawSync(columns)).buffer);
  const spans = Array.from({ length }, (): Record<string, unknown> => ({ ...template }));
  let cell = length;
  for (const [field, sample] of Object.entries(template))
    for (const span of spans) {
      const value = cells[cell++] as number;
      span[field] = typeof sample === 'number' ? value : values[value];
    }
  for (const [row, span] of spans.entries()) {
    const atMs = cells[row] as number;
    if (!byTime.has(atMs)) byTime.set(atMs, []);
    byTime.get(atMs)?.push(span as unknown as Span);
  }
}
