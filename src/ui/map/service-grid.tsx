import type { Tone } from '../elements.js';
import { usePaged } from '../paging.js';
import { href } from '../routes.js';

/** Drawn with their edges, hundreds of services would be slow to place and impossible to read. */
export function ServiceGrid({ services }: { services: { name: string; tone?: Tone }[] }) {
  const [shown, more] = usePaged('services', services, 60);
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
