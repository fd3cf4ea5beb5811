/**
 * Counts by the second in which their trace first reached the collector. No service's clock plays a part, and
 * all of a trace falls in one second, so a ratio over any seconds compares like with like.
 */

export const HISTORY_SECONDS = 180;

export class History<Row extends { second: number }> {
  /** Oldest first. Seconds with no counts have no row. */
  readonly rows: Row[] = [];

  constructor(private readonly blank: (second: number) => Row) {}

  at(second: number): Row {
    const { rows } = this;
    let place = rows.length;
    while (place > 0 && (rows[place - 1] as Row).second > second) place--;
    const known = rows[place - 1];
    if (known?.second === second) return known;
    const row = this.blank(second);
    rows.splice(place, 0, row);
    return row;
  }

  /** The rows from `first` to `last`, both included. */
  between(first: number, last = Number.POSITIVE_INFINITY): Row[] {
    const { rows } = this;
    let end = rows.length;
    while (end > 0 && (rows[end - 1] as Row).second > last) end--;
    let start = end;
    while (start > 0 && (rows[start - 1] as Row).second >= first) start--;
    return rows.slice(start, end);
  }

  expire(nowSecond: number): void {
    const kept = this.rows.findIndex(({ second }) => second >= nowSecond - HISTORY_SECONDS);
    this.rows.splice(0, kept < 0 ? this.rows.length : kept);
  }
}

/** Tries or requests, healthy ones included: what failures are a share of. */
export interface VolumeRow {
  second: number;
  all: number;
  /** Those that succeeded and are not extra. */
  ok: number;
}

export class Volume extends History<VolumeRow> {
  constructor() {
    super((second) => ({ second, all: 0, ok: 0 }));
  }

  add(second: number, amount: number, isOk: boolean): void {
    const row = this.at(second);
    row.all += amount;
    if (isOk) row.ok += amount;
  }

  total(first: number, last?: number): { all: number; ok: number } {
    const sum = { all: 0, ok: 0 };
    for (const { all, ok } of this.between(first, last)) {
      sum.all += all;
      sum.ok += ok;
    }
    return sum;
  }
}
