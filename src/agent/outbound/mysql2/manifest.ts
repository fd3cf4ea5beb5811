// mysql2's diagnostics channels cannot hold or deny a statement, and subscribing to them adds `error` listeners
// that would hide an application's unhandled errors. So its classes are patched, below the promise wrappers.
import type { Adapter } from '../../manifest/adapter.js';

export const mysql2: Adapter = {
  name: 'mysql2',
  kind: 'client',
  versions: { oldest: '3', newest: '3' },
  files: {
    'mysql2/lib/base/connection.js': () => require('./connection.js').patchConnection,
    'mysql2/lib/base/pool.js': () => require('./pool.js').patchPool,
    // Before version 3.11.5 the methods are in these.
    'mysql2/lib/connection.js': () => require('./connection.js').patchConnection,
    'mysql2/lib/pool.js': () => require('./pool.js').patchPool,
  },
};
