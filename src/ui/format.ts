// Numbers and times, as a tired reader wants them.

export function count(value: number): string {
  return value.toLocaleString('en-US', { maximumFractionDigits: value < 10 ? 1 : 0 });
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

export function times(factor: number | null): string {
  if (factor === null) return '–';
  return factor >= 1e9 ? 'over 10⁹×' : `${count(factor)}×`;
}

/** Never rounds some to none, nor most to all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.01) return '<1%';
  return `${share < 1 ? Math.min(99, Math.round(share * 100)) : 100}%`;
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${count(Math.max(0, ms))} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${count(ms / 1000)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const hours = Math.floor(seconds / 3600);
  return hours < 48 ? `${hours} h ${Math.floor(seconds / 60) % 60} min` : `${Math.floor(hours / 24)} days`;
}

/** A length of time that ticks on screen, in whole seconds. */
export function elapsed(ms: number): string {
  return duration(Math.max(1, Math.round(ms / 1000)) * 1000);
}

export function clock(atMs: number): string {
  return new Date(atMs).toLocaleTimeString('en-GB');
}

export function dateAndClock(atMs: number): string {
  const day = new Date(atMs).toLocaleDateString('en-GB', { day: 'numeric', month: 'short' });
  return `${day}, ${new Date(atMs).toLocaleTimeString('en-GB', { timeStyle: 'long' })}`;
}
