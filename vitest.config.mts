import { configDefaults, defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: [...configDefaults.exclude, 'test/interop/**'],
    // Most of the suite's time is spent waiting on real processes, so it pays to overlap files.
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    env: { OTEL_NODE_RESOURCE_DETECTORS: 'env' },
  },
});
