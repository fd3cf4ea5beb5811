import type { Adapter } from '../../../manifest/adapter.js';

export const express: Adapter = {
  name: 'express',
  kind: 'server',
  versions: { oldest: '4', newest: '5' },
  parts: { router: { oldest: '1', newest: '2' } },
  files: {
    'express/lib/router/index.js': () => require('./install.js').markMounts,
    'express/lib/router/layer.js': () => require('./install.js').followMounts,
    // Express 5 has its router in a package of its own.
    'router/index.js': () => require('./install.js').markMounts,
    'router/lib/layer.js': () => require('./install.js').followMounts,
  },
};
