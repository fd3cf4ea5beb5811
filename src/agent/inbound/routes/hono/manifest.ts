// The files are the routers that `hono`, `hono/quick` and `hono/tiny` start with.
import type { Adapter } from '../../../manifest/adapter.js';

export const hono: Adapter = {
  name: 'hono',
  kind: 'server',
  versions: { oldest: '4', newest: '5' },
  files: {
    'hono/dist/cjs/router/smart-router/router.js': () => require('./install.js').watchRouters,
    'hono/dist/cjs/router/pattern-router/router.js': () => require('./install.js').watchRouters,
  },
  esModules: {
    'hono/dist/router/smart-router/router.js': () => require('./install.js').watchRouters,
    'hono/dist/router/pattern-router/router.js': () => require('./install.js').watchRouters,
  },
};
