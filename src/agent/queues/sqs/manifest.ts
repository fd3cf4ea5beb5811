import type { Adapter } from '../../manifest/adapter.js';

export const sqs: Adapter = {
  name: '@aws-sdk/client-sqs',
  kind: 'queue',
  versions: { oldest: '3.36', newest: '3' },
  files: {
    '@aws-sdk/client-sqs/dist-cjs/index.js': () => require('./install.js').patchSqs,
  },
};
