import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { byForm, FORM_TIMEOUT, SEED } from '../../../test/support/form.js';
import { seededRandom } from '../../../test/support/seeded-random.js';
import { PART, testDirectory, testFile } from '../../../test/support/storage.js';
import { PAST_ALL_KEYS } from '../key-value.js';
import { KIND, NODE, PAGE } from './lmdb-internals.js';

const FLIPS = byForm(2000, 100_000);
const PAGE_BYTES = 4096;
const KEYS = 600;

/** Long enough for three levels of pages. Only those with even numbers are stored. */
const keyOf = (number) => `${PART}${1000 + number}`.padEnd(250, '.');
const keys = Array.from({ length: KEYS }, (_, number) => keyOf(number));
const textOf = (number) => (number % 2 === 0 ? `value ${number}` : undefined);

/** Where each key of the file's branches and leaves starts. */
function keyPlaces(bytes, kind) {
  const places = [];
  for (let page = 0; page < bytes.length; page += PAGE_BYTES) {
    if ((bytes.readUInt16LE(page + PAGE.flags) & KIND.mask) !== kind) continue;
    for (let pointer = 0; pointer < bytes.readUInt16LE(page + PAGE.pointerBytes); pointer += 2) {
      const node = page + PAGE.headerBytes + bytes.readUInt16LE(page + PAGE.headerBytes + pointer);
      if (bytes.readUInt16LE(node + NODE.keyBytes) === keys[0].length) places.push(node + NODE.headerBytes);
    }
  }
  return places;
}

test(
  `after any of ${FLIPS} flips in the keys of an open file, a read is right or refused (seed ${SEED})`,
  FORM_TIMEOUT,
  async () => {
    const random = seededRandom(SEED);
    const directory = testDirectory();
    const file = testFile(directory);
    await file.write(
      keys.flatMap((key, number) => (textOf(number) ? [[key, Buffer.from(textOf(number))]] : [])),
    );
    const path = join(directory, 'data.mdb');
    const bytes = readFileSync(path);
    const places = [keyPlaces(bytes, KIND.leaf), keyPlaces(bytes, KIND.branch)];
    const descriptor = openSync(path, 'r+');
    onTestFinished(() => closeSync(descriptor));

    const outcomes = { right: 0, refused: 0 };
    const wrong = [];
    const judge = (what, read, wanted) => {
      try {
        if (`${read()}` === `${wanted}`) outcomes.right++;
        else wrong.push(what);
      } catch (error) {
        if (error.reason !== 'CORRUPT_STORE') throw error;
        outcomes.refused++;
      }
    };
    for (let flip = 0; flip < FLIPS; flip++) {
      const level = places[random(2)];
      const keyAt = level[random(level.length)];
      const hit = keys.indexOf(bytes.toString('latin1', keyAt, keyAt + keys[0].length));
      // The first bytes decide the order.
      const at = keyAt + random(PART.length + 6);
      const bit = random(8);
      writeSync(descriptor, Buffer.of(bytes[at] ^ (1 << bit)), 0, 1, at);
      const near = () => Math.min(KEYS - 1, Math.max(0, hit + random(81) - 40));
      for (const number of [hit, near(), near(), near(), random(KEYS)]) {
        const what = `bit ${bit} of byte ${at}, read at ${number}`;
        judge(`a get: ${what}`, () => file.get(keys[number]), textOf(number));
        const [from, to] = [Math.max(0, number - random(3)), number + 1 + random(6)];
        const inside = keys.slice(from, to).filter((_, index) => textOf(from + index));
        for (const reverse of [false, true]) {
          const range = { from: keys[from], to: keys[to] ?? PAST_ALL_KEYS, reverse };
          const read = () => Array.from(file.range(range), ([key]) => key);
          judge(`a range: ${what}`, read, reverse ? inside.toReversed() : inside);
        }
      }
      writeSync(descriptor, bytes, at, 1, at);
    }
    expect(wrong.slice(0, 5)).toEqual([]);
    expect(outcomes.refused).toBeGreaterThan(FLIPS);
    expect(outcomes.right).toBeGreaterThan(FLIPS);
  },
);

test.for(['get', 'range'])(
  'a branch that points past the end of an open file is damage to a %s, and to later reads',
  async (first) => {
    const directory = testDirectory();
    const file = testFile(directory);
    await file.write(keys.map((key) => [key, Buffer.from('value')]));
    const path = join(directory, 'data.mdb');
    const descriptor = openSync(path, 'r+');
    onTestFinished(() => closeSync(descriptor));
    // A branch's node starts with the number of its child page.
    for (const keyAt of keyPlaces(readFileSync(path), KIND.branch))
      writeSync(descriptor, Buffer.of(0xff, 0xff, 0xff), 0, 3, keyAt - NODE.headerBytes);

    const damage = { reason: 'CORRUPT_STORE', message: expect.stringContaining('a page is missing') };
    const reads = {
      get: () => file.get(keys[KEYS / 2]),
      range: () => [...file.range({ from: keys[KEYS / 2], to: PAST_ALL_KEYS })],
    };
    for (const read of [reads[first], reads.get, reads.range])
      expect(read).toThrow(expect.objectContaining(damage));
  },
);
