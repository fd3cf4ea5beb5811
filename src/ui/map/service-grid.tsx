import type { Tone } from '../elements.js';
import { usePaged } from '../paging.js';
import { href } from '../routes.js';

interface Props {
  /** Tells two grids of one view apart. */
  name?: string;
  services: { name: string; tone?: Tone }[];
}

/** Drawn with their edges, hundreds of services would be slow to place and impossible to read. */
export function ServiceGrid({ name: gridName = 'services', services }: Props) {
  const [shown, more] = usePaged(gridName, services, 60);
  return (
    <>
      <ul class="services">
        {shown.map(({ name, tone }) => (
          <li key={name}>
            <a href={href('services', name)} class={tone}>
              <bdi>{name}</bdi>
            </a>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
