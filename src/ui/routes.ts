// Routes live in the hash, so the page works behind any path prefix and the collector serves one file.
import { useEffect, useState } from 'preact/hooks';

export interface Route {
  section: string;
  /** The service, incident or trace that the route names, or empty. */
  id: string;
}

export function href(section: 'services' | 'incidents' | 'traces', id: string): string {
  // A lone surrogate in a name would make encodeURIComponent throw.
  return `#/${section}/${encodeURIComponent(id.replace(/\p{Surrogate}/gu, '\ufffd'))}`;
}

function currentRoute(): Route {
  const [, section = '', id = ''] = location.hash.split('/');
  try {
    return { section, id: decodeURIComponent(id) };
  } catch {
    return { section, id };
  }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
