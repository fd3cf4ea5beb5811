// Routes live in the hash, so the page works behind any path prefix and the collector serves one file.

export interface Route {
  section: string;
  /** The service, incident, trace or search that the route names, or empty. */
  id: string;
}

/** A lone surrogate in a name would make encodeURIComponent throw. */
export const encoded = (id: string) => encodeURIComponent(id.replace(/\p{Surrogate}/gu, '\ufffd'));

export function href(section: 'services' | 'incidents' | 'traces' | 'search' | 'fleet', id: string): string {
  return `#/${section}/${encoded(id)}`;
}

export function routeOf(hash: string): Route {
  const [, section = '', id = ''] = hash.split('/');
  try {
    return { section, id: decodeURIComponent(id) };
  } catch {
    return { section, id };
  }
}
