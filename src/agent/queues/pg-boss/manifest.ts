import type { Adapter } from '../../manifest/adapter.js';

export const pgBoss: Adapter = {
  name: 'pg-boss',
  kind: 'queue',
  // Before 12.35 a job does not say how often it has been tried.
  versions: { oldest: '12.35', newest: '12' },
  files: {
    'pg-boss/dist/index.js': () => require('./install.js').patchBoss,
  },
  atStart: (hook) => require('./find.js').findImportedCopy(hook),
};
