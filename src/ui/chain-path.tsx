import type { Chain, Hop } from '../collector/api-types.js';
import { counted, formatTimes } from '../conventions/format.js';
import { Badge, ServiceLink } from './elements.js';
import { queuesOf } from './map/edges.js';

/** An incident's hops may not say their kind, nor whether they are protected. */
type AnyHop = Hop & Partial<Chain['hops'][number]>;

interface Props {
  hops: AnyHop[];
  /** The hop to take retries out of first. */
  cut: { caller: string; callee: string } | null;
  /** The root cause, in an incident. */
  failing?: string;
  /** Whether each hop also shows the load that it carried. */
  showsLoad?: boolean;
}

export function attemptsOf({ kind, maxAttempts }: Pick<AnyHop, 'kind' | 'maxAttempts'>): string {
  if (kind === 'delivery')
    return maxAttempts > 1 ? counted(maxAttempts, 'delivery', 'deliveries') : 'no redelivery seen';
  return maxAttempts > 1 ? counted(maxAttempts, 'attempt') : 'no retry seen';
}

/** A chain of services and queues, with each hop's attempts between them. */
export function ChainPath({ hops, cut, failing, showsLoad }: Props) {
  const queues = queuesOf(hops);
  // "First" is a choice between hops.
  const hasChoice = hops.filter(({ maxAttempts }) => maxAttempts > 1).length > 1;
  const stop = (name: string) => (
    <span class={`stop${name === failing ? ' failing' : ''}${queues.has(name) ? ' queue' : ''}`}>
      <ServiceLink name={name} />
    </span>
  );
  return (
    <ol class="chain">
      {hops.map((hop, index) => {
        const load = showsLoad && hop.amplification !== null && `${formatTimes(hop.amplification)} load`;
        return (
          <li key={`${index} ${hop.callee}`}>
            {hops[index - 1]?.callee !== hop.caller && stop(hop.caller)}
            <span class={hop.maxAttempts > 1 ? 'hop retrying' : 'hop'}>
              <strong>{load || attemptsOf(hop)}</strong>
              <span class="line" />
              <span class="attempts">
                {load && attemptsOf(hop)}
                {hop.protected && <Badge tone="good">protected</Badge>}
                {hasChoice && hop.caller === cut?.caller && hop.callee === cut.callee && (
                  <Badge tone="info">cut first</Badge>
                )}
              </span>
            </span>
            {stop(hop.callee)}
          </li>
        );
      })}
    </ol>
  );
}
