import { defineConfig } from 'vitest/config';
import { BROWSER_TESTS, DEMO_TESTS, SHARED } from '../vitest.config.mts';

export default defineConfig({
  test: {
    projects: [
      {
        test: { ...SHARED, name: 'page', include: BROWSER_TESTS, maxWorkers: 2, sequence: { groupOrder: 1 } },
      },
      // The demo's services time out in real time, so it has the machine to itself.
      { test: { ...SHARED, name: 'demo', include: DEMO_TESTS, maxWorkers: 1, sequence: { groupOrder: 2 } } },
    ],
  },
});
