// postgres.js is an ES module, which no hook on `require` sees, and a loader hook would slow every start.
// But a module is evaluated once, so loading its Query class ourselves gives the class that the application uses.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { contain, reportFault } from '../../faults.js';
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
  if (!source) return;
  const file = realpathSync(join(source, 'query.js'));
  adapter().installPostgresJs(require(file));
  // A TypeScript loader gives `import` another copy than `require`.
  installImported(pathToFileURL(file).href);
}

/** A copy that only a workspace package depends on shows itself when it publishes its first query. */
function findPublisher(): void {
  // The channel is in use further up the stack.
  queueMicrotask(() => unsubscribe(QUERY_STARTED, findPublisher));
  contain('postgres-js', () => {
    const url = /file:\/\/\S*\/postgres\/src\/query\.js/.exec(new Error().stack ?? '')?.[0];
    if (url) installImported(url);
  });
}

function installImported(url: string): void {
  import(url)
    .then((module) => adapter().installPostgresJs(module))
    .catch((error) => reportFault('postgres-js', error));
}
