import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const { packages } = JSON.parse(readFileSync(new URL('../../package-lock.json', import.meta.url), 'utf8'));

test('the lock file names no download address', () => {
  expect(Object.entries(packages).filter(([, { resolved, link }]) => resolved && !link)).toEqual([]);
});

test('the lock file has each native package for Linux on arm64 as well as on x64', () => {
  const parentsWith = (cpu: string) =>
    Object.keys(packages).filter((parent) =>
      Object.keys(packages[parent].optionalDependencies ?? {}).some((name) => {
        const found = packages[`${parent}/node_modules/${name}`] ?? packages[`node_modules/${name}`];
        return found?.os?.includes('linux') && found.cpu?.includes(cpu);
      }),
    );
  expect(parentsWith('x64')).toContain('node_modules/lmdb');
  expect(parentsWith('arm64')).toEqual(parentsWith('x64'));
});
