import { expect, test } from 'vitest';
import { jsonAt, lockedPackages as packages, ROOT } from './support.js';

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

// A tarball bundles only the binaries of the machine that packed it. Any other machine fetches its own by this list.
test("the server names each platform's native packages itself, in the versions of the lock file", () => {
  const native = Object.entries(packages)
    .filter(([, { os, dev }]) => os && !dev)
    .map(([path, { version }]) => [path.replace('node_modules/', ''), version]);
  expect(jsonAt(ROOT, 'package.json').optionalDependencies).toEqual(Object.fromEntries(native));
});

test('the client asks for exactly the tested versions of the libraries that it calls', () => {
  const { dependencies } = jsonAt(ROOT, 'clients/typescript/package.json');
  const called = Object.keys(dependencies).filter((name) => !name.startsWith('@types/'));
  expect(called).toContain('@grpc/grpc-js');
  for (const name of called) expect(dependencies[name], name).toBe(packages[`node_modules/${name}`].version);
});
