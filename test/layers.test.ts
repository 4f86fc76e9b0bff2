import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** Highest first. */
const LAYERS = 'cli monitoring server job host checkpoint snapshot store state storage base'.split(' ');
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

test('the state layer sees storage only through its interface', () => {
  const fromState = imports.filter(
    ({ file, target }) => layerOf(file) === 'state' && layerOf(target) === 'storage',
  );
  expect(new Set(fromState.map(({ target }) => target))).toEqual(new Set(['storage/key-value.js']));
});

/** Within each layer, highest first. Folders in one group may import one another. Files beside the folders are exempt. */
const FOLDERS = {
  cli: ['commands', 'serve', 'arguments', 'errors'],
  monitoring: ['status-page', 'otel', 'http'],
  server: ['services', 'run-stream', 'admission', 'codec'],
  job: ['scheduling', 'events', 'plan'],
  host: ['findings', 'placement', 'schedules'],
  checkpoint: ['fencing', 'manifest', 'repository'],
  snapshot: ['jsonl', 'capture restore', 'format'],
  store: ['builder', 'edits', 'ownership', 'maintenance transactions'],
  state: ['transfer', 'operations windows timers ttl encoding', 'schema'],
  storage: ['runs', 'wal', 'lmdb', 'memtable'],
  base: ['concurrency', 'slices'],
};
const folderOf = (path) => (path.split('/').length > 2 ? path.split('/')[1] : undefined);
const rankInLayer = (path) =>
  FOLDERS[layerOf(path)].findIndex((group) => group.split(' ').includes(folderOf(path)));

test('every folder is listed, and imports point down the folders of a layer', () => {
  expect(files.filter((file) => folderOf(file) && rankInLayer(file) < 0)).toEqual([]);
  const across = imports.filter(
    ({ file, isLocal, target }) =>
      isLocal && layerOf(file) === layerOf(target) && folderOf(file) && folderOf(target),
  );
  expect(across).not.toEqual([]);
  expect(across.filter(({ file, target }) => rankInLayer(target) < rankInLayer(file))).toEqual([]);
});

test('no folder has more than 15 source files', () => {
  const folders = files.filter((file) => !file.endsWith('.d.ts')).map(posix.dirname);
  expect(
    [...new Set(folders)].filter((folder) => folders.filter((other) => other === folder).length > 15),
  ).toEqual([]);
});
