const WHOLE_NUMBERS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export function duration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}

export function count(value: number): string {
  return WHOLE_NUMBERS.format(value);
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** The first few distinct items, in order, as `a, b and c`. */
export function listed(items: (string | number)[]): string {
  const distinct = [...new Set(items.map(String))].sort();
  const shown = distinct.length > 4 ? [...distinct.slice(0, 3), `${distinct.length - 3} more`] : distinct;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}
