import type { Adapter } from '../../manifest/adapter.js';

export const ioredis: Adapter = {
  name: 'ioredis',
  kind: 'client',
  versions: { oldest: '4', newest: '6' },
  files: {
    'ioredis/built/Redis.js': () => require('./install.js').patchRedis,
    // Where version 4 keeps it.
    'ioredis/built/redis/index.js': () => require('./install.js').patchRedis,
  },
};
