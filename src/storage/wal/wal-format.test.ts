import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fuzzing } from '../../../test/support/form.js';
import { appendTo, testDirectory, writesOf } from '../../../test/support/storage.js';
import { segmentName } from './segment-files.js';
import { HEADER_BYTES, readFrames, writesIn } from './wal-format.js';
import { WriteAheadLog } from './write-ahead-log.js';

const COMMITS = [{ a: '1', b: '' }, { a: null }, { c: 'three', d: 'four' }].map(writesOf);
const CORRUPT = expect.objectContaining({ reason: 'CORRUPT_STORE' });

/**
 * Returns a real segment's bytes as a crash during the `last` fsync leaves them, and once the segment has `ended`,
 * and where its frames end.
 */
async function writeSegment() {
  const directory = testDirectory();
  const wal = new WriteAheadLog(directory, { first: 1, next: 1 }, (cause) => cause as Error);
  const read = () => readFileSync(join(directory, segmentName(1)));
  const ends = [];
  for (const writes of COMMITS) {
    appendTo(wal, writes);
    await wal.durable();
    ends.push(read().length - HEADER_BYTES);
  }
  const last = read().subarray(0, -HEADER_BYTES);
  wal.endSegment();
  appendTo(wal, writesOf({ next: null }));
  await wal.close();
  return { last, ended: read(), ends };
}

function replay(bytes, isLast) {
  const read = (offset, sizeBytes) => bytes.subarray(offset, offset + sizeBytes);
  return [...readFrames({ name: 'journal', sizeBytes: bytes.length, read }, { mayBeTorn: isLast })].flatMap(
    (frame) => Array.from(writesIn(frame), ([key, value]) => [key.text, value?.asBuffer() ?? null]),
  );
}

function flipped(bytes, at) {
  const copy = Buffer.from(bytes);
  copy[at] ^= 0x10;
  return copy;
}

test('the last segment, cut at any byte, yields exactly its whole commits', async () => {
  const { ended, ends } = await writeSegment();
  for (let length = 0; length <= ended.length; length++) {
    const whole = COMMITS.filter((_, index) => ends[index] <= length).flat();
    expect(replay(ended.subarray(0, length), true)).toEqual(whole);
  }
});

test('a torn last frame is dropped, also if the rest of it reads as zeros', async () => {
  const { last, ends } = await writeSegment();
  for (let at = ends[1]; at < last.length; at++) {
    for (const torn of [flipped(last, at), Buffer.from(last).fill(0, at)]) {
      expect(replay(torn, true)).toEqual(COMMITS.slice(0, 2).flat());
    }
  }
});

test('a changed byte anywhere before the last frame is damage', async () => {
  const { last, ends } = await writeSegment();
  for (let at = 0; at < ends[1]; at++) expect(() => replay(flipped(last, at), true)).toThrow(CORRUPT);
});

test('once its fsync has returned, a changed byte in the last frame is damage too', async () => {
  const { ended, ends } = await writeSegment();
  for (let at = ends[1]; at < ends[2]; at++) expect(() => replay(flipped(ended, at), true)).toThrow(CORRUPT);
});

test('an earlier segment that is cut or changed at any byte is damage', async () => {
  const { ended } = await writeSegment();
  expect(replay(ended, false)).toEqual(COMMITS.flat());
  for (let at = 0; at < ended.length; at++) {
    expect(() => replay(ended.subarray(0, at), false)).toThrow(CORRUPT);
    expect(() => replay(flipped(ended, at), false)).toThrow(CORRUPT);
  }
});

test('whatever is overwritten, inserted or cut out, a segment yields a prefix of its commits or is damaged', async () => {
  const { last } = await writeSegment();
  const prefixes = [0, 1, 2, 3].map((count) => COMMITS.slice(0, count).flat());
  const edit = fc.tuple(fc.nat(last.length), fc.nat(8), fc.uint8Array({ maxLength: 8 }));
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 3 }), (edits) => {
      const bytes = edits.reduce(
        (before, [at, cut, added]) =>
          Buffer.concat([before.subarray(0, at), added, before.subarray(at + cut)]),
        last,
      );
      let writes: unknown;
      try {
        writes = replay(bytes, true);
      } catch (error) {
        return void expect(error).toEqual(CORRUPT);
      }
      expect(prefixes).toContainEqual(writes);
    }),
    fuzzing(1000),
  );
});

test('a newer format version is refused as such', async () => {
  const { last } = await writeSegment();
  last.writeUInt32BE(3, 4);
  last.writeUInt32BE(crc32(last.subarray(0, 12)), 12);
  expect(() => replay(last, true)).toThrow(expect.objectContaining({ reason: 'UNSUPPORTED_FORMAT' }));
});
