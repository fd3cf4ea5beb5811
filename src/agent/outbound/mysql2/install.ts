// mysql2's diagnostics channels cannot delay or refuse a statement, and subscribing to them adds `error` listeners
// that would hide an application's unhandled errors. So its classes are patched, below the promise wrappers.
import { whenLoaded } from '../../package-hook.js';
import { hostInstrumentation, type MysqlConnection, patchConnection } from './connection.js';
import { type Pool, patchPool } from './pool.js';

export function installMysql2(): void {
  hostInstrumentation.watch();
  // Version 3.11.5 moved the methods into base classes.
  for (const folder of ['mysql2/lib', 'mysql2/lib/base']) {
    whenLoaded<{ prototype: MysqlConnection }>(`${folder}/connection.js`, ({ prototype }) => {
      if (Object.hasOwn(prototype, 'addCommand')) patchConnection(prototype);
    });
    whenLoaded<{ prototype: Pool }>(`${folder}/pool.js`, ({ prototype }) => {
      if (Object.hasOwn(prototype, 'getConnection')) patchPool(prototype);
    });
  }
}
