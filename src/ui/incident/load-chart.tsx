import type { ShownIncident } from '../../collector/api-types.js';
import { formatList } from '../../conventions/format.js';
import { TimeChart } from '../chart/time-chart.js';
import { clock } from '../time.js';
import { gapsOf, loadSeriesOf, marksOf, peakAtMsOf } from './series.js';

export function LoadChart({ incident }: { incident: ShownIncident }) {
  const gaps = gapsOf(incident);
  return (
    <>
      <TimeChart
        title="First and extra attempts over time"
        series={loadSeriesOf(incident)}
        bands={gaps}
        marks={marksOf(incident)}
        formatTime={clock}
        peakAtMs={peakAtMsOf(incident)}
      />
      {gaps.length > 0 && (
        <p class="hint gaps">
          Gaps:{' '}
          {formatList(gaps.map(({ fromMs, toMs, label }) => `${clock(fromMs)}–${clock(toMs)} (${label})`))}.
        </p>
      )}
    </>
  );
}
