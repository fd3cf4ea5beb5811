import type { Adapter } from '../../manifest/adapter.js';

export const ioredis: Adapter = {
  name: 'ioredis',
  kind: 'client',
  versions: { oldest: '4', newest: '6' },
  files: {
    'ioredis/built/Redis.js': () => require('./install.js').patchRedis,
    // Version 4 has it in one of these.
    'ioredis/built/redis.js': () => require('./install.js').patchRedis,
    'ioredis/built/redis/index.js': () => require('./install.js').patchRedis,
  },
};
