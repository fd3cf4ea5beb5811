export function sumOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((sum, item) => sum + value(item), 0);
}

export function maxOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, value(item)), Number.NEGATIVE_INFINITY);
}

export function minOf<T>(items: readonly T[], value: (item: T) => number): number {
  return -maxOf(items, (item) => -value(item));
}

export function groupBy<T, Key = string>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** NaN of no values. */
export function quantile(values: readonly number[], share: number): number {
  return new Float64Array(values).sort()[Math.round((values.length - 1) * share)] ?? Number.NaN;
}

export function median(values: readonly number[]): number {
  return quantile(values, 0.5);
}
