import type { onRequestAsyncHookHandler } from 'fastify';
import type { Access } from '../access.js';

/** What a browser shows when its user cancels the prompt for a password. */
const SIGN_IN_PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sign in to stormgauge</title>
<main>
<h1>Sign in to stormgauge</h1>
<p>This collector needs its read token, the value of <code>STORMGAUGE_READ_TOKEN</code>.
<p>Reload the page. When the browser asks, give any name, and the token as the password.
</main>
</html>`;

/** Whoever may change things may read them too, so the control token passes as well. */
export function readGuard(access: Access): onRequestAsyncHookHandler {
  return async ({ headers: { authorization, accept } }, reply) => {
    if (access.grants('read', authorization) || access.hasControlToken(authorization)) return;
    reply.code(401).header('www-authenticate', 'Basic realm="stormgauge", charset="UTF-8"');
    if (accept?.includes('text/html')) return reply.type('text/html; charset=utf-8').send(SIGN_IN_PAGE);
    return reply.send({
      error: 'Send the read token as a bearer token, or in a browser as the password for any name.',
    });
  };
}
