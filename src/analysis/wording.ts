/** Numbers and lists as findings and incidents write them. */
const WHOLE_NUMBERS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export function duration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}

export function count(value: number): string {
  return WHOLE_NUMBERS.format(value);
}

export function percent(share: number): string {
  return share > 0 && share < 0.01 ? 'under 1%' : `${Math.round(share * 100)}%`;
}

export function times(factor: number): string {
  return `${factor >= 10 ? Math.round(factor) : factor}×`;
}

/** The first few, as `a, b and c`. */
export function list(names: readonly string[]): string {
  const shown = names.length > 5 ? [...names.slice(0, 4), `${names.length - 4} more`] : names;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

/** The same, for items that repeat and come in no order. */
export function listDistinct(items: readonly (string | number)[]): string {
  return list([...new Set(items.map(String))].sort());
}
