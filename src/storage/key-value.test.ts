// One contract for every implementation of the ordered key-value interface.

import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../test/support/seeded-random.js';
import {
  contentOf,
  emptyStore,
  PART,
  testEngine,
  testFile,
  testWriteBuffers,
  writesOf,
} from '../../test/support/storage.js';
import { shuttingDown } from '../base/errors.js';
import { firstPairs, NOTHING, prefixEnd, withPrefix } from './key-value.js';
import { Memtable } from './memtable/memtable.js';
import { WriteBatch } from './memtable/write-batch.js';

function applyTo(writer, writes) {
  for (const [key, value] of writes) value ? writer.put(key, value) : writer.delete(key);
}

/** `settle` moves what was written one layer down, which no read may notice. */
function overLmdb(Layer, writesIn) {
  const file = testFile(undefined, 'bulk');
  const subject = {
    reader: new Layer(file),
    write: (writes) => applyTo(subject.reader, writes),
    async settle() {
      await file.write(writesIn(subject.reader));
      subject.reader = new Layer(file);
    },
  };
  return subject;
}

const SUBJECTS = {
  'write batch': () => overLmdb(WriteBatch, (batch) => batch.writes()),
  'write buffer': () => overLmdb(Memtable, (buffer) => buffer.sortedWrites()),
  LMDB() {
    const file = testFile(undefined, 'bulk');
    return { reader: file, write: (writes) => file.write(writes), settle: () => file.sync() };
  },
  async engine() {
    const directory = await emptyStore();
    let settled = 0;
    const subject = {
      reader: await testEngine(directory),
      write: (writes) => subject.reader.commit(WriteBatch.of(writes)),
      async settle() {
        if (++settled % 5 === 1) return subject.reader.flush();
        if (settled % 5 === 3) return subject.reader.freeze();
        if (settled % 5 !== 2) return subject.reader.startFlush();
        await subject.reader.close(shuttingDown());
        subject.reader = await testEngine(directory);
      },
    };
    return subject;
  },
  async 'write batch over an engine that flushes by itself'() {
    const engine = await testEngine(undefined, testWriteBuffers(96 * 1024));
    const subject = {
      reader: new WriteBatch(engine),
      write: (writes) => applyTo(subject.reader, writes),
      async settle() {
        engine.commit(subject.reader);
        subject.reader = new WriteBatch(engine);
        await engine.durable();
      },
    };
    return subject;
  },
};

describe.each(Object.entries(SUBJECTS))('%s', (_name, create) => {
  test('reads see puts, overwrites and removals, and an empty value is a value', async () => {
    const subject = await create();
    await subject.write(writesOf({ a: '1', b: '2', c: '3' }));
    await subject.settle();
    await subject.write(writesOf({ a: '', b: null, d: '4', never: null }));
    expect(contentOf(subject.reader)).toEqual({ a: '', c: '3', d: '4' });
    expect(subject.reader.get(`${PART}a`)).toHaveLength(0);
    expect(subject.reader.get(`${PART}b`)).toBeUndefined();
  });

  test('a value that was returned never changes', async () => {
    const subject = await create();
    const large = Buffer.alloc(1_500_000, 7);
    await subject.write([...writesOf({ a: 'first', b: 'other' }), [`${PART}large`, large]]);
    const read = () => ['a', 'large', 'b'].map((name) => subject.reader.get(PART + name));
    const early = read();
    await subject.settle();
    const late = read();
    await subject.write(writesOf({ a: 'later', large: 'small' }));
    await subject.settle();
    read();
    for (const [a, big] of [early, late])
      expect([a.toString(), big.asBuffer().equals(large)]).toEqual(['first', true]);
  });

  test('bounds as long as the longest key hold in both directions', async () => {
    const subject = await create();
    const keys = ['a', 'b', 'c', 'd'].map((last) => PART.padEnd(1900, '\xff') + last);
    await subject.write(keys.map((key) => [key, Buffer.from(key.slice(-1))]));
    await subject.settle();
    for (let round = 0; round < 20; round++) {
      const reverse = round % 3 === 0;
      const pairs = [...subject.reader.range({ from: keys[1], to: keys[3], reverse })];
      expect(pairs.map(([, value]) => value).join('')).toBe(reverse ? 'cb' : 'bc');
    }
  });

  test.each([1, 2])('answers as a sorted map does (seed %i)', async (seed) => {
    const subject = await create();
    const random = seededRandom(seed);
    const model = new Map();
    const tablePrefixes = [PART, prefixEnd(PART), 'part-\xff'];
    const keyIn = (tablePrefix) =>
      tablePrefix + Array.from({ length: random(5) }, () => '\x00\x01a\x80\xff'[random(5)]).join('');
    const expected = ({ from, to, reverse }) => {
      const keys = [...model.keys()].filter((key) => key >= from && key < to).sort();
      return (reverse ? keys.reverse() : keys).map((key) => [key, model.get(key)]);
    };
    const write = (writes) => {
      applyTo({ put: model.set.bind(model), delete: model.delete.bind(model) }, writes);
      return subject.write(writes);
    };
    const text = (pairs) => JSON.stringify(pairs.map(([key, value]) => [key, value.toString('hex')]));

    for (let step = 0; step < 300; step++) {
      const tablePrefix = tablePrefixes[random(3)];
      const whole = withPrefix(tablePrefix);
      const choice = random(20);
      if (choice === 0) await subject.settle();
      else if (choice < 6) {
        // Consuming from the front, as a queue does, is what makes an overlay remember a gap.
        await write(
          expected(whole)
            .slice(0, random(40))
            .map(([key]) => [key, null]),
        );
      } else {
        const change = () => [keyIn(tablePrefix), random(5) ? Buffer.alloc(random(20), step) : null];
        await write(Array.from({ length: random(choice < 12 ? 60 : 3) }, change));
      }
      const from = keyIn(tablePrefix);
      const to = keyIn(tablePrefix);
      for (const bounds of [whole, { ...whole, from }, { ...whole, to }, { from, to }]) {
        const range = { ...bounds, reverse: random(3) === 0 };
        const limit = 1 + random(random(4) ? 5 : 500);
        expect(text(firstPairs(subject.reader, range, limit))).toBe(text(expected(range).slice(0, limit)));
      }
      expect(subject.reader.get(from)?.asBuffer()).toEqual(model.get(from));
    }
  });
});

test('a write batch keeps its content, and no stale values, when one key is written over and over', () => {
  const batch = new WriteBatch(NOTHING);
  applyTo(batch, writesOf({ a: 'kept', b: null, c: '' }));
  const first = batch.get(`${PART}a`);
  for (let round = 0; round < 1000; round++) batch.put(`${PART}hot`, Buffer.alloc(50_000, round));
  expect(batch.table.sizeBytes).toBeLessThan(4 << 20);
  applyTo(batch, writesOf({ b: 'back', hot: 'last' }));
  expect(contentOf(batch)).toEqual({ a: 'kept', b: 'back', c: '', hot: 'last' });
  expect([first.toString(), batch.keyCount]).toEqual(['kept', 4]);
});

test.each([false, true])(
  'queues that share a table prefix are each consumed in linear time (reverse: %s)',
  (reverse) => {
    const base = new Memtable(NOTHING);
    const queues = ['a', 'b', 'c'].map((name) =>
      Array.from({ length: 1000 }, (_, index) => PART + name + String(index).padStart(4, '0')),
    );
    for (const key of queues.flat()) base.put(key, Buffer.from('x'));
    let steps = 0;
    const overlay = new Memtable({
      find: (key) => base.find(key),
      *range(range) {
        for (const pair of base.range(range)) if (++steps) yield pair;
      },
    });
    for (let index = 0; index < 1000; index++) {
      for (const keys of queues) {
        const [[key]] = firstPairs(overlay, { ...withPrefix(keys[0].slice(0, -4)), reverse }, 1);
        expect(key).toBe(keys[reverse ? 999 - index : index]);
        overlay.delete(key);
      }
    }
    expect(steps).toBeLessThan(3 * 3000);
  },
);

test('an overlay steps over the consumed front of a queue only once', () => {
  const base = new Memtable(NOTHING);
  const keys = Array.from({ length: 1000 }, (_, index) => PART + String(index).padStart(4, '0'));
  for (const key of keys) base.put(key, Buffer.from('x'));
  let steps = 0;
  const queue = new WriteBatch({
    find: (key) => base.find(key),
    *range(range) {
      for (const pair of base.range(range)) if (++steps) yield pair;
    },
  });
  for (const key of keys) {
    expect(firstPairs(queue, withPrefix(PART), 1)[0][0]).toBe(key);
    queue.delete(key);
  }
  expect(steps).toBeLessThan(3 * keys.length);
  queue.put(keys[500], Buffer.from('back'));
  expect(contentOf(queue)).toEqual({ '0500': 'back' });
});

test.each([100, 10_000])(
  '%i keys that lay beyond the end of earlier ranges are found by a later one',
  (count) => {
    const buffer = new Memtable(NOTHING);
    const names = Array.from({ length: count }, (_, index) => `${PART}m${(index * 7919) % count}`);
    for (const [index, name] of names.entries()) {
      buffer.put(name, Buffer.from('v'));
      if (index % 3 === 0) buffer.delete(name);
      if (index % 50 === 0) expect([...buffer.range({ from: PART, to: `${PART}m` })]).toEqual([]);
      if (index % 6 === 0) buffer.put(name, Buffer.from('again'));
    }
    const kept = names.filter((_, index) => index % 6 !== 3).sort();
    expect([...buffer.range(withPrefix(PART))].map(([key]) => key)).toEqual(kept);
  },
);
