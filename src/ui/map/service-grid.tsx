import { href } from '../routes.js';
import { byName, type MapEdge, servicesOf } from './edges.js';

/** Every service, trouble first. Drawn with their edges, hundreds of them would be slow to place and impossible to read. */
export function ServiceGrid({ edges }: { edges: MapEdge[] }) {
  const [storm, troubled] = [
    new Set(servicesOf(edges.filter(({ state }) => state === 'storm'))),
    new Set(servicesOf(edges.filter(({ state }) => state === 'troubled'))),
  ];
  const names = new Set([...storm, ...troubled, ...servicesOf(edges).sort(byName)]);
  return (
    <ul class="services">
      {[...names].map((name) => (
        <li key={name}>
          <a
            href={href('services', name)}
            title={name}
            class={storm.has(name) ? 'critical' : troubled.has(name) ? 'warning' : undefined}
          >
            {name}
          </a>
        </li>
      ))}
    </ul>
  );
}
