import type { Hop, LiveEdge } from '../collector/api-types.js';
import { formatTimes } from '../conventions/format.js';
import type { Retrier } from '../conventions/retriers.js';
import { Badge, ServiceLink } from './elements.js';
import { attemptsOf } from './incident/wording.js';
import { queuesOf } from './map/edges.js';

interface Props {
  hops: (Hop & { kind: LiveEdge['kind']; protected?: boolean; retrier?: Retrier })[];
  /** The hop to take retries out of first. */
  cut: { caller: string; callee: string } | null;
  /** The root cause, in an incident. */
  failing?: string;
  /** Whether each hop also shows the load that it carried. */
  showsLoad?: boolean;
}

/** A chain of services and queues, with each hop's attempts between them. */
export function ChainPath({ hops, cut, failing, showsLoad }: Props) {
  const queues = queuesOf(hops);
  // "Cut first" means nothing where only one hop retries.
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
                {hop.retrier?.by === 'proxy' && !hop.retrier.unconfirmed && (
                  <Badge tone="warning">by a proxy</Badge>
                )}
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
