import type { Hop } from '../collector/api-types.js';
import { Badge, ServiceLink } from './elements.js';
import { plural } from './format.js';

interface Props {
  hops: Hop[];
  /** The hop to take retries out of first. */
  cut: { caller: string; callee: string } | null;
  /** The figure to show on each hop. */
  figure: (hop: Hop, index: number) => string;
  failing?: string;
}

/** A chain of services, with each hop's attempts between them. */
export function ChainPath({ hops, cut, figure, failing }: Props) {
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
            <strong>{figure(hop, index)}</strong>
            <span class="line" />
            <span class="attempts">
              {hop.maxAttempts > 1 ? plural(hop.maxAttempts, 'attempt') : 'no retries'}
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
