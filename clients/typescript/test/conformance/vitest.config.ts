import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['clients/typescript/test/conformance/scenarios.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
