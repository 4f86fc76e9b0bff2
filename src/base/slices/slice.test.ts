import { expect, test } from 'vitest';
import { ByteReader, ByteWriter } from '../bytes.js';
import { Slice } from './slice.js';

const LENGTHS = [0, 1, 3, 7, 8, 9, 16, 17, 25, 159, 160, 161, 20_000, 70_000];
const pattern = (length) => Buffer.from(Array.from({ length }, (_, index) => (index * 7 + length) % 256));

test('copies of any length hold their bytes, and leave their neighbours alone', () => {
  const copies = LENGTHS.map((length) => Slice.of(pattern(length)).copy());
  expect(copies.map((copy) => copy.asBuffer().toString('hex'))).toEqual(
    LENGTHS.map((length) => pattern(length).toString('hex')),
  );
});

test.each([
  '010000000000f07f',
  '010000000000f8ff',
  'ffffffffffffffff',
  '0000000000000080',
  '0100000000000000',
])('a copy keeps the bytes %s, which as a double are a NaN, -0 or a denormal, at any place', (hex) => {
  for (let at = 0; at <= 32; at++) {
    const bytes = pattern(40);
    bytes.write(hex, at, 'hex');
    expect(Slice.of(bytes).copy().toString('hex')).toBe(bytes.toString('hex'));
  }
});

test('slices compare as Buffers do', () => {
  const all = [
    '',
    'a',
    'a\0',
    'abcd',
    'abcde',
    'abcdf',
    'abc\xff',
    '\x80',
    'abcdefghi',
    'abcdefghj',
    'abcdefgh\xff',
  ].map((text) => Buffer.from(text, 'latin1'));
  for (const a of all) {
    for (const b of all) {
      expect(Math.sign(Slice.of(a).compare(Slice.of(b)))).toBe(Buffer.compare(a, b));
      expect(Slice.of(a).equals(Slice.of(b))).toBe(a === b);
    }
  }
});

test.each([-1, Number.NaN])('a size of %d is refused, and later slices stay apart', (sizeBytes) => {
  const before = Slice.of(Buffer.from('kept')).copy();
  expect(() => Slice.allocate(sizeBytes)).toThrow(RangeError);
  const after = Slice.of(Buffer.from('next')).copy();
  expect([before.latin1(), after.latin1()]).toEqual(['kept', 'next']);
});

test('varints of every width read back', () => {
  const numbers = Array.from({ length: 53 }, (_, bits) => [2 ** bits, 2 ** (bits + 1) - 1]).flat();
  const writer = new ByteWriter(1);
  for (const number of numbers) writer.varint(number);
  const reader = new ByteReader(writer.written());
  expect(numbers.map(() => reader.varint())).toEqual(numbers);
  expect(reader.isAtEnd).toBe(true);
});
