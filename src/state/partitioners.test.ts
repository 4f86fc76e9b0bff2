import { expect, test } from 'vitest';
import { murmur2, partitionOf } from './partitioners.js';

test.each([
  ['21', -973932308],
  ['foobar', -790332482],
  ['abc', 479470107],
  ['a-little-bit-long-string', -985981536],
  ['', 275646681],
])("murmur2 of %j is Kafka's published hash", (key, hash) => {
  expect(murmur2(Buffer.from(key))).toBe(hash);
});

test('murmur2 drops the sign bit, and does not take the absolute value', () => {
  expect(partitionOf(Buffer.from('21'), 'murmur2', 1000)).toBe((2 ** 31 - 973932308) % 1000);
});

test('crc32 takes the standard check value as unsigned, as librdkafka does', () => {
  expect(partitionOf(Buffer.from('123456789'), 'crc32', 1000)).toBe(0xcbf43926 % 1000);
});
