/** Serves the page's few built files from memory, so that no request names a path on disk. */
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { extname, join, sep } from 'node:path';
import type { FastifyInstance } from 'fastify';

const FOLDER = join(__dirname, '../../../dist/ui');

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
  '.txt': 'text/plain; charset=utf-8',
};

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "font-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

export function addPageRoutes(app: FastifyInstance): void {
  if (!existsSync(join(FOLDER, 'index.html'))) {
    app.get('/', (_, reply) => reply.code(404).send({ error: 'The page is not built. Run: npm run build' }));
    return;
  }
  for (const name of readdirSync(FOLDER, { recursive: true, encoding: 'utf8' })) {
    const file = join(FOLDER, name);
    if (!statSync(file).isFile()) continue;
    const content = readFileSync(file);
    const headers = {
      'content-type': TYPES[extname(name)] ?? 'application/octet-stream',
      'content-security-policy': CONTENT_SECURITY_POLICY,
      'referrer-policy': 'no-referrer',
    };
    const path = name === 'index.html' ? '/' : `/${name.replaceAll(sep, '/')}`;
    app.get(path, (_, reply) => reply.headers(headers).send(content));
  }
}
