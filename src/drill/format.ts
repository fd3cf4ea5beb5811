/** Figures as people read them, alike in a terminal and in a report. A missing one is a dash. */

const orDash = (format: (value: number) => string) => (value: number | null) =>
  value === null ? '–' : format(value);

export const formatCount = (count: number) => Math.round(count).toLocaleString('en-US');

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export const formatTimes = orDash((ratio) => `${Number(ratio.toFixed(ratio < 1 ? 2 : 1))}×`);

/** Rounds down, so that 100% means all. */
export const formatShare = orDash((share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`);

export const formatDuration = orDash((ms) =>
  ms > 0 && ms < 999.5 ? `${Math.max(1, Math.round(ms))} ms` : `${Number((ms / 1000).toFixed(1))} s`,
);

export function formatRecovery(ms: number | null): string {
  return ms === null ? 'never' : formatDuration(ms);
}
