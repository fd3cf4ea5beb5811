// Every web framework whose routes the agent puts on server spans. Next.js needs no hook.
import { watchExpress } from './express.js';
import { watchFastify } from './fastify.js';
import { watchHono } from './hono.js';

export function watchRoutes(): void {
  watchExpress();
  watchFastify();
  watchHono();
}
