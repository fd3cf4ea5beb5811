import type { Adapter } from '../../manifest/adapter.js';

export const mongodb: Adapter = {
  name: 'mongodb',
  kind: 'client',
  versions: { oldest: '6', newest: '8' },
  files: {
    'mongodb/lib/bson.js': () => require('./request.js').useBson,
    'mongodb/lib/operations/execute_operation.js': () => require('./install.js').patchExecute,
    'mongodb/lib/mongo_client.js': () => require('./install.js').patchClient,
    'mongodb/lib/sdam/server.js': () => require('./install.js').patchServer,
    'mongodb/lib/cmap/connection.js': () => require('./install.js').patchConnection,
    'mongodb/lib/sessions.js': () => require('./install.js').patchSession,
  },
};
