import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/package/*.install.ts'], testTimeout: 180_000, hookTimeout: 400_000 },
});
