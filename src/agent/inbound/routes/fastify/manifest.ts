import type { Adapter } from '../../../manifest/adapter.js';

export const fastify: Adapter = {
  name: 'fastify',
  kind: 'server',
  versions: { oldest: '4', newest: '5' },
  atStart: (hook) => require('./install.js').watchFastify(hook),
};
