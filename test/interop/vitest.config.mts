import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/interop/**/*.test.ts'],
    // Most of the time goes on waiting for brokers and alerts.
    maxWorkers: 3,
    testTimeout: 180_000,
    // A hook may install or compile another language's packages.
    hookTimeout: 900_000,
    env: { OTEL_NODE_RESOURCE_DETECTORS: 'env' },
  },
});
