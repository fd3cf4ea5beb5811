// The built page, served as a collector serves it, over answers that a test sets. For states that take hours to reach.
import { fastify } from 'fastify';
import { addPageRoutes } from '../../src/collector/serve/page.js';
import { quietAnswers } from './answers.js';

/** `answers` is by path under /api/v1, and may be changed at any time. A number is a status to fail with. */
export async function scriptedCollector(given = {}) {
  const answers = { ...quietAnswers(), ...given };
  const requests = [];
  const app = fastify({ forceCloseConnections: true });
  addPageRoutes(app);
  app.all('/api/v1/*', ({ method, params, query, body, headers }, reply) => {
    const request = { method, path: params['*'], query, body, authorization: headers.authorization };
    requests.push(request);
    const entry = answers[method === 'GET' ? request.path : `${method} ${request.path}`] ?? 404;
    const answer = typeof entry === 'function' ? entry(request) : entry;
    return typeof answer === 'number' ? reply.code(answer).send({ error: `Error ${answer}.` }) : answer;
  });
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const stop = () => app.close();
  return { url, answers, requests, stop, [Symbol.asyncDispose]: stop };
}
