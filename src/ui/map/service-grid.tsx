import { Paged } from '../paging.js';
import { href } from '../routes.js';

interface Props {
  /** Tells two grids of one view apart. */
  name?: string;
  services: string[];
  toneOf?(service: string): 'critical' | 'warning' | undefined;
}

/** Services by name alone. Drawn with their edges, hundreds would be slow to place and impossible to read. */
export function ServiceGrid({ name = 'services', services, toneOf }: Props) {
  return (
    <Paged name={name} items={services} pageSize={60} as="ul" class="services">
      {(service) => (
        <li key={service}>
          <a href={href('services', service)} class={toneOf?.(service)}>
            <bdi>{service}</bdi>
          </a>
        </li>
      )}
    </Paged>
  );
}
