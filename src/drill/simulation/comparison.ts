/** Several variants of one topology, side by side: the words and figures that the terminal and the report both show. */
import { counted, formatCount, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { formatRecovery } from '../recovery.js';
import { describeEvent, faultsOf, type SimulatedFault, watchedService } from './faults.js';
import type { SimulatedFaultScore } from './scoring.js';
import { simulate, type Variant, type VariantResult } from './simulate.js';
import type { Topology } from './topology.js';
import { ineffectiveSettings } from './variants.js';

export interface Comparison {
  title: string;
  lesson: string | undefined;
  seed: number;
  /** What was simulated, apart from the faults. */
  setup: string[];
  watch: string;
  faults: SimulatedFault[];
  /** About settings that had no effect on the result. */
  warnings: string[];
  variants: VariantResult[];
}

export function compare(topology: Topology, variants: Variant[], seed: number, fileName: string): Comparison {
  return {
    title: topology.title ?? fileName,
    lesson: topology.lesson?.trim(),
    seed,
    setup: describeSetup(topology, variants),
    watch: watchedService(topology),
    faults: faultsOf(topology),
    warnings: variants.flatMap(({ name, agent }) =>
      (agent ? ineffectiveSettings(agent, topology) : []).map((doubt) => `${name}: ${doubt}`),
    ),
    variants: variants.map((variant) => simulate(topology, variant, seed)),
  };
}

function describeSetup(topology: Topology, variants: Variant[]): string[] {
  const { to, perSecond, burst, timeout } = topology.users;
  const arrivals = [
    perSecond > 0 && `${counted(perSecond, 'user')} a second`,
    burst && `${counted(burst.count, 'user')} at once, at ${formatDuration(burst.at)}`,
  ].filter(Boolean);
  return [
    `For ${formatDuration(topology.duration)}, ${to} gets ${arrivals.join(', and ')}. Each waits up to ${formatDuration(timeout)}.`,
    ...Object.entries(topology.services).flatMap(([name, { failures }]) =>
      failures ? [`${name} fails ${formatShare(failures)} of requests as a rule.`] : [],
    ),
    ...variants.flatMap(({ name, events = [] }) =>
      events.map((event) => `Only in "${name}": ${describeEvent(event, topology)}.`),
    ),
  ];
}

/** False for a single burst, whose users all count in one second and so make no chart. */
export function hasUsersOverTime({ variants }: Comparison): boolean {
  return (variants[0]?.timeline.filter(({ users }) => users > 0).length ?? 0) > 1;
}

/** Each variant's requests a second, for each watched service. */
export function loadsOf({ variants }: Comparison) {
  return (variants[0]?.arrivals ?? []).map(({ service }, i) => ({
    service,
    series: variants.map(({ name, arrivals }) => ({ label: name, values: arrivals[i]?.perSecond ?? [] })),
  }));
}

export function faultName({ faults }: Comparison, index: number): string {
  return faults.length > 1 ? `Fault ${index + 1}` : 'Fault';
}

interface Summary {
  title: string;
  header: string[];
  rows: string[][];
  legend: string;
}

/** One table for each fault, since an average over two faults describes neither. */
export function summariesOf(comparison: Comparison): Summary[] {
  const { faults, variants } = comparison;
  return (variants[0]?.faults ?? []).map(({ usualLoad, recoveryMs }, i) => {
    const fault = faults[i];
    const columns: Record<string, (score: SimulatedFaultScore) => string> = {
      Load: ({ load }) => formatTimes(load),
      'Peak/s': ({ peakPerSecond }) => formatCount(peakPerSecond),
      Served: ({ success }) => formatShare(success),
      p99: ({ p99Ms }) => formatDuration(p99Ms),
    };
    const recovers = recoveryMs !== undefined;
    if (recovers) columns.Recovery = (score) => formatRecovery(score.recoveryMs ?? null);
    const isLast = faults.every(({ fromMs }) => fromMs <= (fault?.toMs ?? 0));
    const legend = [
      `Load is requests reaching ${fault?.watch ?? comparison.watch} for each user request`,
      usualLoad === null ? '.' : ` (${formatTimes(usualLoad)} before any fault).`,
      fault ? " Load, users served and their p99 latency cover the fault's time." : '',
      recovers
        ? ` The peak covers the time after it too. Recovery is from its end until users are served as before${isLast ? '' : '; "never" means not before the next fault'}.`
        : '',
    ];
    return {
      title: fault ? `${faultName(comparison, i)}: ${fault.description}` : 'The whole run, with no event',
      header: ['Variant', ...Object.keys(columns)],
      rows: variants.map(({ name, faults: scores }) => [
        name,
        ...Object.values(columns).map((figure) => figure(scores[i] as SimulatedFaultScore)),
      ]),
      legend: legend.join(''),
    };
  });
}
