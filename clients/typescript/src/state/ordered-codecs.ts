// Integers and times whose bytes sort as their values do: 8 bytes, big-endian, with the sign bit flipped.
import { inspect } from 'node:util';
import { isDate } from 'node:util/types';
import type { Codec } from './codecs.js';
import { choose } from './descriptor.js';

const SIGN_BIT = 2n ** 63n;

function toBytes(value: bigint): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigUInt64BE(value + SIGN_BIT);
  return bytes;
}

function fromBytes(bytes: Buffer): bigint {
  if (bytes.length !== 8) throw new Error(`Expected 8 bytes, and got ${bytes.length}.`);
  return bytes.readBigUInt64BE() - SIGN_BIT;
}

const BIGINT: Codec<bigint> = {
  name: 'int64',
  encode(value) {
    if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) return toBytes(value);
    throw new Error(`Expected a bigint that fits 64 bits, and got ${inspect(value)}.`);
  },
  decode: fromBytes,
};

const USE_BIGINT = "For larger ones, use int64({ type: 'bigint' }).";

const INTEGER: Codec<number> = {
  name: 'int64',
  encode(value) {
    if (Number.isSafeInteger(value)) return toBytes(BigInt(value));
    throw new Error(`Expected a whole number below 2^53, and got ${inspect(value)}. ${USE_BIGINT}`);
  },
  decode(bytes) {
    const exact = fromBytes(bytes);
    if (Number.isSafeInteger(Number(exact))) return Number(exact);
    throw new Error(`It is ${exact}, and a number holds only integers below 2^53. ${USE_BIGINT}`);
  },
};

const TIMESTAMP: Codec<Date> = {
  name: 'timestamp',
  encode(value) {
    if (isDate(value) && !Number.isNaN(value.getTime())) return toBytes(BigInt(value.getTime()));
    throw new Error(`Expected a valid Date, and got ${inspect(value)}.`);
  },
  decode(bytes) {
    const timeMs = fromBytes(bytes);
    const date = new Date(Number(timeMs));
    if (!Number.isNaN(date.getTime())) return date;
    throw new Error(`It is ${timeMs} ms from 1970, which a Date cannot hold. Read it with bytes().`);
  },
};

/** Integers, in order. Numbers and bigints are stored alike, and a number is never rounded. */
export function int64(options?: { readonly type?: 'integer' }): Codec<number>;
export function int64(options: { readonly type: 'bigint' }): Codec<bigint>;
export function int64({ type = 'integer' }: { readonly type?: string } = {}): Codec<number> | Codec<bigint> {
  return choose<Codec<number> | Codec<bigint>>('type', { integer: INTEGER, bigint: BIGINT }, type);
}

/** Dates, in order, as milliseconds since 1970. */
export function timestamp(): Codec<Date> {
  return TIMESTAMP;
}
