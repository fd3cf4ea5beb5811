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

/** False for a single burst, whose users all count in one second and so make no chart. */
export function hasUsersOverTime({ variants }: Comparison): boolean {
  return (variants[0]?.timeline.filter(({ users }) => users > 0).length ?? 0) > 1;
}

export function summaryOf({ variants }: Comparison): { header: string[]; rows: string[][] } {
  const columns: Record<string, (variant: VariantResult) => string> = {
    Variant: ({ name }) => name,
    Load: ({ phases }) => formatTimes(phases.fault.load),
    'Peak/s': (variant) => formatCount(peakOf(variant)),
    Served: ({ phases }) => formatShare(phases.fault.success),
    p99: ({ phases }) => formatDuration(phases.fault.p99Ms),
  };
  if (variants.some(({ phases }) => phases.recovery.users > 0))
    columns.Recovery = ({ recoveryMs }) => formatRecovery(recoveryMs);
  return {
    header: Object.keys(columns),
    rows: variants.map((variant) => Object.values(columns).map((figure) => figure(variant))),
  };
}

export function legendOf({ watch, fault }: Comparison): string {
  const load = `Load is requests reaching ${watch} for each user request`;
  if (!fault) return `${load}.`;
  return (
    `${load}. Load, users served and their p99 latency cover the fault, from ${formatDuration(fault.startMs)} to ` +
    `${formatDuration(fault.endMs)}. Recovery is the time from its end until users are served as before.`
  );
}
