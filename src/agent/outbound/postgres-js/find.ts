// A copy of postgres.js that only a workspace package depends on cannot be found at start-up. It shows itself when it
// publishes its first query, since its file is then on the stack.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { contain } from '../../faults.js';
import type { PackageHook } from '../../manifest/adapter.js';

const QUERY_STARTED = 'tracing:postgres:query:start';

export function findOtherCopy({ importEsModule }: PackageHook): void {
  subscribe(QUERY_STARTED, function findPublisher() {
    // One query is enough. The driver is in the middle of publishing it, so the subscription ends only after that.
    queueMicrotask(() => unsubscribe(QUERY_STARTED, findPublisher));
    contain('postgres-js', () => {
      const url = /file:\/\/\S*\/postgres\/src\/query\.js/.exec(new Error().stack ?? '')?.[0];
      if (url) importEsModule(url);
    });
  });
}
