// Routes live in the hash, so the page works behind any path prefix and the collector serves one file.

export interface PageRoute {
  section: string;
  /** The service, incident, trace or search that the route names, or empty. */
  id: string;
}

/** A lone surrogate in a name would make encodeURIComponent throw. */
export const encoded = (id: string) => encodeURIComponent(id.replace(/\p{Surrogate}/gu, '\ufffd'));

export function href(section: 'services' | 'incidents' | 'traces' | 'search' | 'fleet', id: string): string {
  return `#/${section}/${encoded(id)}`;
}

export function queryOf(fields: Record<string, string | number | undefined>): string {
  const given = Object.entries(fields).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

/** Text that is not validly encoded stands as it is. */
export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A hash is `#/SECTION/ID?FILTERS`. */
export function splitHash(hash: string): { path: string; filters: URLSearchParams } {
  const [path = '', query] = hash.split('?');
  return { path, filters: new URLSearchParams(query) };
}

export function routeOf(hash: string): PageRoute {
  const [, section = '', id = ''] = splitHash(hash).path.split('/');
  return { section, id: decoded(id) };
}
