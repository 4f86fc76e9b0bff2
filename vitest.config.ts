import { defaultExclude, defineConfig } from 'vitest/config';

const needsOtherPrograms = '**/*.tools.test.ts';
const takesLong = '**/*.long.test.ts';
const takesTooLongForCi = '**/*.soak.test.ts';

// The long forms take many times as long.
const patience = process.env.EBBSTORE_PROVE === 'long' ? 100 : 1;

// By default a poll gives up after a second, which a busy machine can miss.
const expect = { poll: { timeout: 30_000 } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: 'default',
          expect,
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
      {
        test: {
          name: 'tools',
          expect,
          include: [needsOtherPrograms],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'soak',
          expect,
          include: [takesTooLongForCi],
          testTimeout: 600_000,
          hookTimeout: 120_000,
        },
      },
      { test: { name: 'long', expect, include: [takesLong], testTimeout: 600_000, hookTimeout: 120_000 } },
    ],
  },
});
