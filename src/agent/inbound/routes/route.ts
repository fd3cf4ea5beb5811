// The template that a framework matched a request to, such as `/orders/:id`.

const ROUTE = Symbol('stormgauge.route');
/** Where Next.js keeps what it knows of a request. */
const NEXT_META = Symbol.for('NextInternalRequestMeta');

interface Routed {
  [ROUTE]?: string;
  readonly [NEXT_META]?: { readonly match?: { readonly definition?: { readonly pathname?: unknown } } };
}

/** `holder` is Node's request, or the request's scope where a framework does not show the request. */
export function setRoute(holder: object, route: string): void {
  (holder as Routed)[ROUTE] = route;
}

export function hasRoute(holder: object): boolean {
  return ROUTE in holder;
}

/** Next.js comes first, since a custom server hands it requests from a catch-all route. */
export function routeOf(request: object, scope: object): string | undefined {
  const page = (request as Routed)[NEXT_META]?.match?.definition?.pathname;
  return typeof page === 'string' ? page : ((request as Routed)[ROUTE] ?? (scope as Routed)[ROUTE]);
}
