import type { Adapter } from '../../manifest/adapter.js';

export const nodeRedis: Adapter = {
  name: 'redis',
  kind: 'client',
  versions: { oldest: '4', newest: '6' },
  parts: {
    '@redis/client': { oldest: '1', newest: '6' },
    '@node-redis/client': { oldest: '1', newest: '1' },
  },
  files: {
    '@redis/client/dist/lib/commander.js': () => require('./install.js').patchCommander,
    '@redis/client/dist/lib/client/index.js': () => require('./install.js').patchClient,
    // The same package, as redis 4.0 names it.
    '@node-redis/client/dist/lib/commander.js': () => require('./install.js').patchCommander,
    '@node-redis/client/dist/lib/client/index.js': () => require('./install.js').patchClient,
  },
};
