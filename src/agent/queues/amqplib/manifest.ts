import type { Adapter } from '../../manifest/adapter.js';

export const amqplib: Adapter = {
  name: 'amqplib',
  kind: 'queue',
  versions: { oldest: '0.10', newest: '2' },
  files: {
    'amqplib/lib/channel.js': () => require('./install.js').patchSettling,
    'amqplib/lib/channel_model.js': () => require('./install.js').patchConsume,
    'amqplib/lib/callback_model.js': () => require('./install.js').patchConsume,
  },
};
