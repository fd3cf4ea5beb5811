import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/package/*.install.ts'], maxWorkers: 2, testTimeout: 240_000, hookTimeout: 600_000 },
});
