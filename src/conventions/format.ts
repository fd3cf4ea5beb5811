/** Figures as people read them, alike in a terminal, an alert, a report and the page. A missing one is a dash. */

const orDash = (format: (value: number) => string) => (value: number | null | undefined) =>
  value === null || value === undefined || Number.isNaN(value) ? '–' : format(value);

// Made on first use: the agent loads this file, and a number format takes milliseconds to set up.
const byDecimals: Intl.NumberFormat[] = [];

function rounded(value: number, decimals: number): string {
  byDecimals[decimals] ??= new Intl.NumberFormat('en-US', { maximumFractionDigits: decimals });
  return byDecimals[decimals].format(value);
}

/** A value that would round to 0 is printed as `<0.01` or the like. */
function aboveZero(value: number, decimals: number): string {
  const least = 10 ** -decimals;
  return value > 0 && value < least / 2 ? `<${rounded(least, decimals)}` : rounded(value, decimals);
}

/** A count or a rate: `0.25`, `7.5`, `42`, `12,000`. */
export const formatCount = orDash((value) => aboveZero(value, value < 1 ? 2 : value < 10 ? 1 : 0));

/** `1 call`, `12,000 calls`, `3 retries`. */
export function counted(count: number, one: string, many = `${one}s`): string {
  const text = formatCount(count);
  return `${text} ${text === '1' ? one : many}`;
}

/** A multiple: `0.25×`, `27.3×`, `729×`. */
export const formatTimes = orDash((factor) =>
  factor >= 1e9 ? 'over 10⁹×' : `${aboveZero(factor, factor < 1 ? 2 : factor < 100 ? 1 : 0)}×`,
);

/** A share of 1, as `<0.1%`, `47.5%` or `100%`. Only none is 0%, and only all is 100%. */
export const formatShare = orDash(
  (share) => `${aboveZero(share < 1 ? Math.min(99.9, share * 100) : share * 100, 1)}%`,
);

const andRest = (whole: string, rest: number, unit: string) =>
  rest === 0 ? whole : `${whole} ${rest} ${unit}`;

/** `0.4 ms`, `250 ms`, `1.5 s`, `2 min 5 s`, `3 h`, `4 days`. */
export const formatDuration = orDash((ms) => {
  if (ms === Number.POSITIVE_INFINITY) return 'forever';
  if (ms < 999.5) return `${aboveZero(Math.max(0, ms), ms < 10 ? 1 : 0)} ms`;
  if (ms < 59_950) return `${rounded(ms / 1000, 1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return andRest(`${Math.floor(seconds / 60)} min`, seconds % 60, 's');
  const minutes = Math.round(seconds / 60);
  if (minutes < 48 * 60) return andRest(`${Math.floor(minutes / 60)} h`, minutes % 60, 'min');
  return `${rounded(minutes / (24 * 60), 0)} days`;
});

/** `2026-01-02 03:04:05 UTC`. */
export const formatUtc = (atMs: number) =>
  `${new Date(atMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

/** `a, b and c`. Of more than five, the first four and how many are left. */
export function formatList(names: readonly string[]): string {
  const shown = names.length > 5 ? [...names.slice(0, 4), `${names.length - 4} more`] : names;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

/** Advice puts settings and commands in backticks. This gives prose at the even indexes, and that code at the odd. */
export const splitAtCode = (text: string) => text.split(/`([^`]+)`/);
