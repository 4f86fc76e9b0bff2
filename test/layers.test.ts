import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** Highest first. */
const LAYERS = 'cli monitoring server host checkpoint snapshot store state storage base'.split(' ');
const SPEAK_GRPC = ['cli', 'server'];
const IMPORT = /\b(?:from|import|require|createRequire\([^)]*\))\s*\(?\s*'([^'\s]+)'/g;

const source = new URL('../src/', import.meta.url);
const layerOf = (path) => path.split('/')[0];

const files = readdirSync(source, { recursive: true }).filter(
  (path) => path.endsWith('.ts') && !path.endsWith('.test.ts') && layerOf(path) !== 'gen',
);

/** `target` is a path within src/, or a package's name. */
const imports = files.flatMap((file) =>
  [...readFileSync(new URL(file, source), 'utf8').matchAll(IMPORT)].map(([, name]) => {
    const isLocal = name.startsWith('.');
    return { file, isLocal, target: isLocal ? posix.join(posix.dirname(file), name) : name };
  }),
);

const isGrpc = ({ isLocal, target }) =>
  isLocal ? layerOf(target) === 'gen' : /^(@grpc\/|grpc-)/.test(target);

test('every source file is in a layer', () => {
  expect(files.filter((file) => !LAYERS.includes(layerOf(file)))).toEqual([]);
});

test('imports point down the layers', () => {
  const local = imports.filter((found) => found.isLocal && !isGrpc(found));
  const rank = (path) => LAYERS.indexOf(layerOf(path));
  expect(local.length).toBeGreaterThan(files.length);
  expect(local.filter(({ file, target }) => rank(target) < rank(file))).toEqual([]);
});

test('gRPC and the generated types stop at the server', () => {
  const grpc = imports.filter(isGrpc);
  expect(grpc).not.toEqual([]);
  expect(grpc.filter(({ file }) => !SPEAK_GRPC.includes(layerOf(file)))).toEqual([]);
});

test('only storage touches LMDB', () => {
  expect(imports.filter(({ target }) => target === 'lmdb').map(({ file }) => layerOf(file))).toEqual([
    'storage',
  ]);
});
