// Express 4 and 5, and so Nest. `req.baseUrl` has the text that the mounts matched, which may hold a user's id, and is
// reset on the way to an error handler. So each mount's template is recorded as the request passes through it.
import { contain } from '../../../faults.js';
import { setRoute } from '../route.js';

const MOUNT = Symbol('stormgauge.mount');

type Path = string | RegExp | Path[];
type Request = { [MOUNT]?: string | undefined };
type Handle = (this: Layer, request: Request, response: unknown, next: (...args: unknown[]) => void) => void;

interface Layer {
  [MOUNT]?: string;
  readonly route?: { readonly path: Path };
}

interface Router {
  readonly stack: Layer[];
  use(...args: unknown[]): unknown;
}

/** The route of a bundled Express, which cannot be patched. It is known only if the request passed through no mount. */
export function unmountedRoute(request: { url?: string | undefined }): string | undefined {
  const { route, baseUrl, originalUrl } = request as {
    route?: Layer['route'];
    baseUrl?: string;
    originalUrl?: string;
  };
  if (typeof route?.path !== 'string' || baseUrl || originalUrl === undefined) return undefined;
  const depthOf = (path: string) => path.match(/\/[^/]/g)?.length ?? 0;
  return depthOf(route.path) === depthOf(originalUrl.replace(/\?.*/s, '')) ? route.path : undefined;
}

/** Express 4 keeps the methods on the exported function itself. */
export function markMounts(router: Router | { prototype: Router }): void {
  const prototype = 'use' in router ? router : router.prototype;
  const { use } = prototype;
  prototype.use = function (...args) {
    const before = this.stack.length;
    const result = use.apply(this, args);
    contain('route', () => {
      const isMounted = typeof args.flat(Number.POSITIVE_INFINITY)[0] !== 'function';
      const mount = isMounted ? String(args[0]).replace(/\/+$/, '') : '';
      if (mount) for (const layer of this.stack.slice(before)) layer[MOUNT] = mount;
    });
    return result;
  };
}

export function followMounts({ prototype }: { prototype: Record<string, Handle> }): void {
  const name = 'handleRequest' in prototype ? 'handleRequest' : 'handle_request';
  const handle = prototype[name];
  if (!handle) return;
  prototype[name] = function (request, response, next) {
    const outer = request[MOUNT];
    if (this.route) {
      const { path } = this.route;
      setRoute(request, outer && path === '/' ? outer : (outer ?? '') + String(path));
    }
    const mount = this[MOUNT];
    if (!mount) return handle.call(this, request, response, next);
    request[MOUNT] = (outer ?? '') + mount;
    return handle.call(this, request, response, (...args) => {
      request[MOUNT] = outer;
      return next(...args);
    });
  };
}
