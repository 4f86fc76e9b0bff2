// Tests the behaviour of the lmdb package that LmdbFile relies on, or shields its callers from.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentOf, PART, testDirectory, testFile, writesOf } from '../../../test/support/storage.js';
import { firstPairs, withPrefix } from '../key-value.js';

const gone = () => new Error('gone');

test('a key has up to 1,978 bytes, of any value, also when many are written at once', async () => {
  const file = testFile();
  const keys = Array.from({ length: 256 }, (_, byte) => PART.padEnd(1978, String.fromCharCode(byte)));
  await file.write(keys.map((key) => [key, Buffer.from('x')]));
  expect([...file.range(withPrefix(PART))].map(([key]) => key)).toEqual(keys);
  await expect(file.write([[`${keys[0]}x`, Buffer.from('x')]])).rejects.toThrow(/size/i);
});

test('an empty end is an empty range, and not an unbounded one', async () => {
  const file = testFile();
  await file.write(writesOf({ a: '1' }));
  expect([...file.range({ from: PART, to: '' })]).toEqual([]);
});

test('a write of several commits is readable as soon as it resolves', async () => {
  const file = testFile();
  expect(contentOf(file)).toEqual({});
  await file.write(Array.from({ length: 10_000 }, (_, index) => [PART + index, Buffer.from('x')]));
  expect([...file.range(withPrefix(PART))]).toHaveLength(10_000);
});

test('each commit of a write keeps its own values while the next is gathered, and none follows a failed one', async () => {
  const file = testFile();
  const pairs = Array.from({ length: 20_000 }, (_, index) => [PART + (1e5 + index), Buffer.from(`${index}`)]);
  const failing = [[PART.padEnd(2000, 'x'), Buffer.from('x')]];
  await expect(file.write(pairs.toSpliced(3 * 4096, 0, ...failing))).rejects.toThrow(/size/i);
  const stored = [...file.range(withPrefix(PART))].map(([key, value]) => `${key} ${value}`);
  expect(stored).toEqual(pairs.slice(0, 3 * 4096).map(([key, value]) => `${key} ${value}`));
});

test('ranges that are left early, and released pins, give their reader slots back', async () => {
  const file = testFile(undefined, 'bulk');
  for (let round = 0; round < 200; round++) {
    await file.write(writesOf({ a: `${round}`, b: '' }));
    expect(firstPairs(file, withPrefix(PART), 1)[0][1].toString()).toBe(`${round}`);
    file.pin(gone).release();
  }
});

test('releasing a pin twice does not end another of the same moment', async () => {
  const file = testFile();
  await file.write(writesOf({ a: '1' }));
  const [first, second] = [file.pin(gone), file.pin(gone)];
  first.release();
  first.release();
  await file.write(writesOf({ a: '2' }));
  expect(contentOf(second)).toEqual({ a: '1' });
  expect(() => contentOf(first)).toThrow('gone');
});

test('closing under an open range does not crash the process', async () => {
  const file = testFile();
  await file.write(writesOf({ a: '1', b: '2', c: '3' }));
  const ranges = [file, file.pin(gone)].map((reader) => reader.range(withPrefix(PART))[Symbol.iterator]());
  for (const range of ranges) range.next();
  await file.close();
  for (const range of ranges) expect(() => range.next()).toThrow('closed');
});

test('its files are closed to others, and take no more room than their content', () => {
  const directory = testDirectory();
  testFile(directory);
  for (const name of ['data.mdb', 'lock.mdb']) {
    const { mode, size } = statSync(join(directory, name));
    expect([mode & 0o777, size < 200_000]).toEqual([0o660 & ~process.umask(), true]);
  }
});
