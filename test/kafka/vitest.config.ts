import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/kafka/**/*.kafka.ts'],
    globalSetup: ['test/kafka/build-members.ts', 'test/kafka/start-broker.ts'],
    // Only the scenarios that mostly wait run side by side.
    maxConcurrency: 12,
    maxWorkers: 2,
    testTimeout: 400_000,
    hookTimeout: 120_000,
  },
});
