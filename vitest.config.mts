import { configDefaults, defineConfig } from 'vitest/config';

/** A browser fills a core, and would starve the tests that run real storms. `npm run test:browser` runs these. */
export const BROWSER_TESTS = [
  'test/ui/*.test.ts',
  'test/collector/notify/links.test.ts',
  'test/drill/report.test.ts',
];
export const DEMO_TESTS = ['test/cli/demo.test.ts'];

export const SHARED = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
  env: { OTEL_NODE_RESOURCE_DETECTORS: 'env' },
};

export default defineConfig({
  test: {
    ...SHARED,
    include: ['test/**/*.test.ts'],
    exclude: [...configDefaults.exclude, 'test/interop/**', ...BROWSER_TESTS, ...DEMO_TESTS],
    // Most of the suite's time is spent waiting on real processes, so it pays to overlap files.
    maxWorkers: 3,
  },
});
