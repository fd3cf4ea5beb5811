// Hono. Its routers never see Node's request, but they are asked within the request's scope.
import { contain } from '../../../faults.js';
import { currentFrame } from '../../../frame.js';
import { hasRoute, setRoute } from '../route.js';

interface Route {
  readonly method: string;
  readonly path: string;
  readonly handler: (...args: never[]) => unknown;
}
type Match = readonly [matched: readonly (readonly [readonly [handler: unknown, route: Route], unknown])[]];
interface Router {
  match(method: string, path: string): Match;
}
type RouterFile = Record<string, { prototype: Router }>;

export function watchRouters(exports: RouterFile): void {
  for (const { prototype } of Object.values(exports)) watchMatch(prototype);
}

function watchMatch(router: Router): void {
  const { match } = router;
  router.match = function watched(...args) {
    const result = match.apply(this, args);
    contain('route', () => {
      // At its first request, the default router replaces this method with that of the one it has chosen.
      if (this.match !== watched) watchMatch(this);
      const { scope } = currentFrame();
      const route = scope && !hasRoute(scope) && handlerAmong(result);
      if (route) setRoute(scope, route.path);
    });
    return result;
  };
}

/** Middleware takes `next` as well, but so does a handler that a sub-application's `onError` has wrapped. */
function handlerAmong([matched]: Match): Route | undefined {
  const routes = matched.map(([[, route]]) => route);
  const hasMethod = (route: Route) => route.method !== 'ALL';
  const endsRequest = (route: Route) => route.handler.length < 2;
  const last = routes.findIndex(endsRequest);
  const reached = last < 0 ? routes : routes.slice(0, last + 1);
  return reached.findLast(hasMethod) ?? routes[last];
}
