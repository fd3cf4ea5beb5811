import type { Adapter } from '../../manifest/adapter.js';

export const postgresJs: Adapter = {
  name: 'postgres',
  kind: 'client',
  versions: { oldest: '4', newest: '4' },
  esModules: {
    'postgres/src/query.js': () => require('./install.js').patchQuery,
  },
  atStart: (hook) => require('./find.js').findOtherCopy(hook),
};
