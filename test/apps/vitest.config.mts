import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/apps/*.app.ts'],
    globalSetup: 'test/apps/install.ts',
    // Each file runs three copies of an application under traffic, which is enough for two cores.
    maxWorkers: 1,
    testTimeout: 120_000,
    hookTimeout: 600_000,
  },
});
