import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/interop/**/*.test.ts'],
    maxWorkers: 2,
    testTimeout: 180_000,
    // A hook may install or compile another language's packages.
    hookTimeout: 900_000,
    env: { OTEL_NODE_RESOURCE_DETECTORS: 'env' },
  },
});
