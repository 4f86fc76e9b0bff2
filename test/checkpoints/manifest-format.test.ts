import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeManifest } from '../../src/checkpoint/manifest/manifest-file.js';
import { fuzzing } from '../support/form.js';
import { testDirectory } from '../support/storage.js';
import { checkpointContents, manifestIn } from './support.js';

const CLEAR_REASONS = ['CORRUPT_SNAPSHOT', 'CHECKPOINT_NOT_FOUND', 'STORE_UNRELATED', 'UNSUPPORTED_FORMAT'];

/** A copy of a repository whose last checkpoint is a base and a delta. */
async function sample() {
  const root = testDirectory();
  cpSync(join(import.meta.dirname, '../formats/v1/repository'), root, { recursive: true });
  const { crc32: _checksum, ...manifest } = manifestIn(root);
  const { id } = manifest.checkpoints.at(-1);
  const readWith = (content) => {
    writeFileSync(join(root, 'heads/s.json'), content);
    return checkpointContents(root, id).catch((error) => error.reason ?? error);
  };
  return { manifest, readWith, contents: await checkpointContents(root, id) };
}

function pathsIn(value) {
  if (typeof value !== 'object') return [];
  return Object.keys(value).flatMap((name) => [
    [name],
    ...pathsIn(value[name]).map((rest) => [name, ...rest]),
  ]);
}

test('a damaged manifest, or an odd one under a sound checksum, gives a clear error or the checkpoint as it was', async () => {
  const { manifest, readWith, contents } = await sample();
  const text = encodeManifest(manifest).toString();
  const odd = fc.constantFrom(
    undefined,
    null,
    -1,
    0.5,
    2 ** 53,
    '',
    '../../heads/s.json',
    '9'.repeat(400),
    [],
    {},
  );
  const withOddField = fc
    .tuple(fc.constantFrom(...pathsIn(manifest)), fc.oneof(odd, fc.jsonValue()))
    .map(([path, value]) => {
      const copy = structuredClone(manifest);
      path.slice(0, -1).reduce((parent, name) => parent[name], copy)[path.at(-1)] = value;
      return encodeManifest(copy);
    });
  const withOddByte = fc
    .tuple(fc.nat(text.length - 1), fc.nat(255))
    .map(([at, byte]) => Buffer.from(text).fill(byte, at, at + 1));
  const cut = fc.nat(text.length - 1).map((length) => text.slice(0, length));
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(fc.oneof(withOddField, withOddByte, cut), async (content) => {
      const outcome = await readWith(content);
      outcomes.add(Array.isArray(outcome));
      if (Array.isArray(outcome)) expect(outcome).toEqual(contents);
      else expect(CLEAR_REASONS).toContain(outcome);
    }),
    fuzzing(300),
  );
  expect(outcomes.size).toBe(2);
});

test.each([
  ['a delta with no base', (files) => files.slice(1)],
  ['a base after its delta', (files) => files.toReversed()],
  ['a second base', (files) => [...files, files[0]]],
])('a manifest that lists %s is refused, and not half restored', async (_what, change) => {
  const { manifest, readWith } = await sample();
  const checkpoint = manifest.checkpoints.at(-1);
  checkpoint.files = change(checkpoint.files);
  expect(await readWith(encodeManifest(manifest))).toBe('CORRUPT_SNAPSHOT');
});

test.each([
  ['its last delta', (manifest) => manifest.checkpoints.at(-1).files.pop()],
  ['an older checkpoint', (manifest) => manifest.checkpoints.shift()],
  ['its epoch', (manifest) => manifest.epoch--],
  ['its checksum', (manifest) => delete manifest.crc32],
])('a manifest that has lost %s is refused', async (_what, change) => {
  const { manifest, readWith } = await sample();
  const stored = JSON.parse(encodeManifest(manifest));
  change(stored);
  expect(await readWith(JSON.stringify(stored))).toBe('CORRUPT_SNAPSHOT');
});

test('a manifest that an editor has only indented reads the same', async () => {
  const { manifest, readWith, contents } = await sample();
  expect(await readWith(JSON.stringify(JSON.parse(encodeManifest(manifest)), null, 2))).toEqual(contents);
});

test('a manifest that is nested without end is damaged', async () => {
  const { readWith } = await sample();
  expect(await readWith('['.repeat(1_000_000))).toBe('CORRUPT_SNAPSHOT');
});
