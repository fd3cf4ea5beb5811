import type { Hop } from '../collector/api-types.js';
import { counted, formatTimes } from '../conventions/format.js';
import { Badge, ServiceLink } from './elements.js';

interface Props {
  hops: Hop[];
  /** The hop to take retries out of first. */
  cut: { caller: string; callee: string } | null;
  /** The root cause, in an incident. Then each hop also shows the load that it carried. */
  failing?: string;
}

const attempts = ({ maxAttempts }: Hop) =>
  maxAttempts > 1 ? counted(maxAttempts, 'attempt') : 'no retry seen';
const load = ({ amplification }: Hop) =>
  amplification === null ? '–' : `${formatTimes(amplification)} load`;

/** A chain of services, with each hop's attempts between them. */
export function ChainPath({ hops, cut, failing }: Props) {
  const stop = (name: string) => (
    <span class={name === failing ? 'stop failing' : 'stop'}>
      <ServiceLink name={name} />
    </span>
  );
  return (
    <ol class="chain">
      {hops.map((hop, index) => (
        <li key={`${index} ${hop.callee}`}>
          {hops[index - 1]?.callee !== hop.caller && stop(hop.caller)}
          <span class={hop.maxAttempts > 1 ? 'hop retrying' : 'hop'}>
            <strong>{failing ? load(hop) : attempts(hop)}</strong>
            <span class="line" />
            <span class="attempts">
              {failing && attempts(hop)}
              {hop.caller === cut?.caller && hop.callee === cut.callee && (
                <Badge tone="info">cut first</Badge>
              )}
            </span>
          </span>
          {stop(hop.callee)}
        </li>
      ))}
    </ol>
  );
}
