import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/kafka/*.kafka.ts'],
    globalSetup: 'test/kafka/start-broker.ts',
    maxWorkers: 2,
    testTimeout: 400_000,
    hookTimeout: 120_000,
  },
});
