import type { Adapter } from '../../manifest/adapter.js';

export const pg: Adapter = {
  name: 'pg',
  kind: 'client',
  versions: { oldest: '8.0.3', newest: '8' },
  parts: { 'pg-pool': { oldest: '3', newest: '3' } },
  files: {
    'pg/lib/connection-parameters.js': () => require('./pool.js').useConnectionParameters,
    'pg/lib/client.js': () => require('./client.js').patchClient,
    'pg-pool/index.js': () => require('./pool.js').patchPool,
  },
};
