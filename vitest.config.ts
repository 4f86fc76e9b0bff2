import { defaultExclude, defineConfig } from 'vitest/config';

const needsOtherPrograms = '**/*.tools.test.ts';
const takesLong = '**/*.long.test.ts';
const takesTooLongForCi = '**/*.soak.test.ts';

// The long forms take many times as long.
const patience = process.env.EBBSTORE_PROVE === 'long' ? 100 : 1;

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: 'default',
          exclude: [
            ...defaultExclude,
            '**/dist/**',
            '.ci/**',
            needsOtherPrograms,
            takesLong,
            takesTooLongForCi,
          ],
          testTimeout: 60_000 * patience,
          hookTimeout: 60_000,
        },
      },
      { test: { name: 'tools', include: [needsOtherPrograms], testTimeout: 120_000, hookTimeout: 120_000 } },
      { test: { name: 'soak', include: [takesTooLongForCi], testTimeout: 600_000, hookTimeout: 120_000 } },
      { test: { name: 'long', include: [takesLong], testTimeout: 600_000, hookTimeout: 120_000 } },
    ],
  },
});
