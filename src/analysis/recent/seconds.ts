/** The one store of provisional counts: a row for each second that has any. */

export const HISTORY_SECONDS = 180;
/** Senders with wrong clocks can name any number of different seconds. */
const MAX_ROWS = 256;

export function secondOf(timeMs: number): number {
  return Math.floor(timeMs / 1000);
}

export class Seconds<Row extends { second: number }> {
  /** Oldest second first. */
  readonly rows: Row[] = [];
  /** When a row was last added. */
  addedAtMs = -Infinity;
  /** Rows expire by when they were made, so the seconds of a service whose clock is wrong last as long as any. */
  private readonly madeAtMs: number[] = [];

  constructor(private readonly blank: (second: number) => Row) {}

  find(second: number): Row | null {
    const row = this.rows[this.placeOf(second)];
    return row?.second === second ? row : null;
  }

  findOrAdd(second: number, nowMs = second * 1000): Row {
    const place = this.placeOf(second);
    const known = this.rows[place];
    if (known?.second === second) return known;
    const row = this.blank(second);
    this.rows.splice(place, 0, row);
    this.madeAtMs.splice(place, 0, nowMs);
    this.addedAtMs = Math.max(this.addedAtMs, nowMs);
    if (this.rows.length > MAX_ROWS) this.expire(Math.min(...this.madeAtMs) + 1, 1);
    return row;
  }

  /** The rows from `first` to `last`, both included. */
  between(first: number, last = Infinity): Row[] {
    return this.rows.slice(this.placeOf(first), this.placeOf(last + 1));
  }

  /** Drops up to `most` of the rows that were made before this time. */
  expire(beforeMs: number, most = Infinity): void {
    const { rows, madeAtMs } = this;
    let kept = 0;
    for (let i = 0; i < rows.length; i++) {
      if ((madeAtMs[i] as number) < beforeMs && i - kept < most) continue;
      rows[kept] = rows[i] as Row;
      madeAtMs[kept++] = madeAtMs[i] as number;
    }
    if (kept < rows.length) rows.length = madeAtMs.length = kept;
  }

  /** Searches from the newest, where nearly all spans fall. */
  private placeOf(second: number): number {
    let place = this.rows.length;
    while (place > 0 && (this.rows[place - 1] as Row).second >= second) place--;
    return place;
  }
}

export interface Total {
  all: number;
  /** Those that succeeded and are not extra. */
  ok: number;
}

/** Tries or requests, healthy ones included: what failures are a share of. */
export class Volume extends Seconds<Total & { second: number }> {
  constructor() {
    super((second) => ({ second, all: 0, ok: 0 }));
  }

  add(second: number, amount: number, isOk: boolean): void {
    const row = this.findOrAdd(second);
    row.all += amount;
    if (isOk) row.ok += amount;
  }

  total(first: number, last?: number): Total {
    const sum = { all: 0, ok: 0 };
    for (const { all, ok } of this.between(first, last)) {
      sum.all += all;
      sum.ok += ok;
    }
    return sum;
  }
}
