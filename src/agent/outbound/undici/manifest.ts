import type { Adapter } from '../../manifest/adapter.js';

export const undici: Adapter = {
  name: 'undici',
  kind: 'client',
  versions: { oldest: '6', newest: '8' },
  files: {
    'undici/lib/dispatcher/dispatcher-base.js': () => require('./install.js').patchDispatcher,
    // Where the first releases of version 6 keep it.
    'undici/lib/dispatcher-base.js': () => require('./install.js').patchDispatcher,
    'undici/lib/global.js': () => require('./install.js').patchGlobalDispatcher,
  },
};
