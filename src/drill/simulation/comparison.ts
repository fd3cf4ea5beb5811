/** Several variants of one topology, side by side: the figures that the terminal and the report both show. */
import { formatCount, formatDuration, formatRecovery, formatShare, formatTimes } from '../format.js';
import { faultOf, simulate, type Variant, type VariantResult, watchedService } from './simulate.js';
import type { Topology } from './topology.js';

export interface Comparison {
  title: string;
  lesson: string | undefined;
  seed: number;
  watch: string;
  /** Null when the topology has no events. */
  fault: { startMs: number; endMs: number } | null;
  variants: VariantResult[];
}

export function compare(
  topology: Topology,
  variants: Variant[],
  seed: number,
  fallbackTitle: string,
): Comparison {
  return {
    title: topology.title ?? fallbackTitle,
    lesson: topology.lesson?.trim(),
    seed,
    watch: watchedService(topology),
    fault: faultOf(topology),
    variants: variants.map((variant) => simulate(topology, variant, seed)),
  };
}

export const peakOf = ({ timeline }: VariantResult) =>
  Math.max(0, ...timeline.map(({ arrivals }) => arrivals));

export function summaryOf({ variants }: Comparison): { header: string[]; rows: string[][] } {
  return {
    header: ['Variant', 'Load', 'Peak/s', 'Served', 'p99', 'Recovery'],
    rows: variants.map((variant) => {
      const { fault, recovery } = variant.phases;
      return [
        variant.name,
        formatTimes(fault.load),
        formatCount(peakOf(variant)),
        formatShare(fault.success),
        formatDuration(fault.p99Ms),
        recovery.users > 0 ? formatRecovery(variant.recoveryMs) : '–',
      ];
    }),
  };
}

export function legendOf({ watch, fault }: Comparison): string {
  const load = `Load is requests reaching ${watch} for each user request`;
  if (!fault) return `${load}.`;
  return (
    `${load}. Load, users served and their p99 latency cover the fault, from ${formatDuration(fault.startMs)} to ` +
    `${formatDuration(fault.endMs)}. Recovery is the time from its end until 95% of users are served again.`
  );
}
