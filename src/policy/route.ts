const MOST_SEGMENTS = 5;
/** Anything with a digit, other than a version such as `v2`, and anything too long to be a word. */
const IDENTIFIER = /^(?!v\d+$).*\d|.{32}|[@%]/;

/** Groups requests that share a fate: `GET /orders/17?full=1` becomes `GET /orders/*`. */
export function routeOf(method: string, path: string): string {
  const [bare = ''] = path.split('?', 1);
  const segments = bare.split('/', MOST_SEGMENTS + 1);
  return `${method} ${segments.map((segment) => (IDENTIFIER.test(segment) ? '*' : segment)).join('/')}`;
}
