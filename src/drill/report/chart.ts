/** A chart over time. Its data travels in the markup, and `ui/chart/report.tsx` draws it in the browser. */
import { includes, type Period } from '../periods.js';
import { type Html, html } from './html.js';

type NamedPeriod = Period & { label: string };

export interface Chart {
  title: string;
  /** Follows each value, such as `%` or ` ms`. */
  unit: string;
  /** One value for each second of the run. Null is a second with no figure, which is left blank. */
  series: { label: string; values: (number | null)[]; style?: string }[];
  faults: NamedPeriod[];
  /** The top of the y axis. By default it fits the data. */
  max?: number;
}

/** Overlapping faults become one period for each stretch in which the same ones apply. */
function withoutOverlap(faults: NamedPeriod[]): NamedPeriod[] {
  const edgesMs = [...new Set(faults.flatMap(({ fromMs, toMs }) => [fromMs, toMs]))].sort((a, b) => a - b);
  return edgesMs.flatMap((fromMs, i) => {
    const labels = new Set(faults.filter((fault) => includes(fault, fromMs)).map(({ label }) => label));
    return labels.size > 0 ? { fromMs, toMs: edgesMs[i + 1] ?? fromMs, label: [...labels].join(', ') } : [];
  });
}

export function chart(spec: Chart): Html {
  // A run that was interrupted ends before its faults do.
  const endMs = 1000 * (spec.series[0]?.values.length ?? 0);
  const faults = withoutOverlap(spec.faults)
    .filter(({ fromMs }) => fromMs < endMs)
    .map((fault) => ({ ...fault, toMs: Math.min(fault.toMs, endMs) }));
  return html`<figure class="card"><figcaption>${spec.title}</figcaption>
<div data-chart="${JSON.stringify({ ...spec, faults })}"></div></figure>`;
}
