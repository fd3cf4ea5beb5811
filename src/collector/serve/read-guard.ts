import type { onRequestAsyncHookHandler } from 'fastify';
import type { Access } from '../access.js';

/** Whoever may change things may read them too, so the control token passes as well. */
export function readGuard(access: Access): onRequestAsyncHookHandler {
  return async ({ headers: { authorization } }, reply) => {
    if (access.grants('read', authorization) || access.hasControlToken(authorization)) return;
    return reply.code(401).header('www-authenticate', 'Basic realm="stormgauge", charset="UTF-8"').send({
      error: 'Send the read token as a bearer token, or in a browser as the password for any name.',
    });
  };
}
