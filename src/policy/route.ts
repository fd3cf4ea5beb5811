const FIRST_FIVE_SEGMENTS = /^[^/?]*(?:\/[^/?]*){0,5}/;
/** A segment with a digit, `@` or `%`, other than a version such as `v2`, or one too long to be a word. */
const IDENTIFIER = /\/(?!v\d+(?:\/|$))(?:[^/\d@%]*[\d@%]|[^/]{32})[^/]*/g;

/** Groups requests that share a fate: `GET /orders/17?full=1` becomes `GET /orders/*`. */
export function routeOf(method: string, path: string): string {
  return `${method} ${FIRST_FIVE_SEGMENTS.exec(path)?.[0].replace(IDENTIFIER, '/*')}`;
}
