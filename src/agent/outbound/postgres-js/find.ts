// postgres.js is an ES module, which no hook on `require` sees, and a loader hook would slow every start.
// But a module is evaluated once, so loading its Query class ourselves gives the class that the application uses.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { contain } from '../../faults.js';
import type * as Adapter from './install.js';

const QUERY_STARTED = 'tracing:postgres:query:start';
const adapter = () => require('./install.js') as typeof Adapter;

export function findPostgresJs(): void {
  subscribe(QUERY_STARTED, findPublisher);
  const folders = [process.argv[1] ?? 'app', 'app'].flatMap(
    (file) => createRequire(resolve(file)).resolve.paths('postgres') ?? [],
  );
  // Version 4 is the first with this file, and the first whose queries know their server.
  const source = folders
    .map((folder) => join(folder, 'postgres/src'))
    .find((folder) => existsSync(join(folder, 'diagnostics.js')));
  if (source) adapter().installPostgresJs(require(realpathSync(join(source, 'query.js'))));
}

/**
 * A copy that only a workspace package depends on, or that a TypeScript loader keeps apart from `require`,
 * shows itself when it publishes its first query.
 */
function findPublisher(): void {
  // The channel is in use further up the stack.
  queueMicrotask(() => unsubscribe(QUERY_STARTED, findPublisher));
  contain('postgres-js', () => {
    const url = /file:\/\/\S*\/postgres\/src\/query\.js/.exec(new Error().stack ?? '')?.[0];
    if (url)
      import(url).then(
        (module) => contain('postgres-js', () => adapter().installPostgresJs(module)),
        () => {},
      );
  });
}
