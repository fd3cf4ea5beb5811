import type { Adapter } from '../../manifest/adapter.js';

export const kafkajs: Adapter = {
  name: 'kafkajs',
  kind: 'queue',
  versions: { oldest: '2', newest: '2' },
  files: {
    'kafkajs/src/consumer/runner.js': () => require('./install.js').patchRunner,
  },
};
