import type { Adapter } from '../../manifest/adapter.js';

export const bullmq: Adapter = {
  name: 'bullmq',
  kind: 'queue',
  versions: { oldest: '5', newest: '6' },
  files: {
    'bullmq/dist/cjs/classes/worker.js': () => require('./install.js').patchWorker,
    // Only bundlers read this one.
    'bullmq/dist/esm/classes/worker.js': () => require('./install.js').patchWorker,
  },
};
