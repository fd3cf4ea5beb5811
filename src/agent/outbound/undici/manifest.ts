import type { Adapter } from '../../manifest/adapter.js';

export const undici: Adapter = {
  name: 'undici',
  kind: 'client',
  versions: { oldest: '6', newest: '8' },
  files: {
    'undici/lib/dispatcher/dispatcher-base.js': () => require('./install.js').patchDispatcher,
    'undici/lib/global.js': () => require('./install.js').patchGlobalDispatcher,
  },
};
