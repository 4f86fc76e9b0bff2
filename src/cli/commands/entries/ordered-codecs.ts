// The clients' `int64` and `timestamp` codecs, as a person reads and types them. Both store 8 bytes, big-endian, with
// the sign bit flipped.
import Long from 'long';
import { messageOf, quote } from '../../../base/errors.js';
import type { Entry__Output } from '../../../gen/ebbstore/v1/Entry.js';
import type { StateDescriptor__Output } from '../../../gen/ebbstore/v1/StateDescriptor.js';
import { bytesOf, type EncodingOptions } from '../../arguments/bytes.js';
import { parseMoment } from '../../arguments/moments.js';
import { usageError } from '../../failure.js';
import { showExactTime } from '../../output.js';

const SIGN_BIT = 2n ** 63n;
const SIZE_BYTES = 8;

const isOrdered = (codec: string | undefined): boolean => codec === 'int64' || codec === 'timestamp';

/** Returns the entry with its value and map key as text, where one of these codecs wrote them. */
export function decoded(
  entry: Entry__Output,
  descriptor: StateDescriptor__Output | undefined,
): Entry__Output {
  return {
    ...entry,
    value: entry.value && asText(entry.value, descriptor?.codec),
    mapKey: entry.mapKey && asText(entry.mapKey, descriptor?.mapKeyCodec),
  };
}

function asText(bytes: Buffer, codec: string | undefined): Buffer {
  if (!isOrdered(codec) || bytes.length !== SIZE_BYTES) return bytes;
  const number = `${bytes.readBigUInt64BE() - SIGN_BIT}`;
  return Buffer.from((codec === 'timestamp' && showExactTime(Long.fromString(number))) || number);
}

/** Returns the bytes of a value or a map key among the arguments. */
export function encoded(
  text: string | undefined,
  codec: string | undefined,
  options: EncodingOptions,
): Buffer | undefined {
  if (text === undefined || options.encoding !== 'text' || !isOrdered(codec)) return bytesOf(text, options);
  const isInteger = /^-?\d+$/.test(text);
  const number = isInteger ? BigInt(text) : codec === 'timestamp' ? timeIn(text) : undefined;
  if (number === undefined || BigInt.asIntN(64, number) !== number)
    throw usageError(`The codec is ${codec}, and ${quote(text)} is not a 64-bit integer.`);
  const bytes = Buffer.alloc(SIZE_BYTES);
  bytes.writeBigUInt64BE(number + SIGN_BIT);
  return bytes;
}

function timeIn(text: string): bigint {
  let problem = 'Write a timestamp, or milliseconds since 1970.';
  try {
    const moment = parseMoment(text);
    if ('timeMs' in moment) return BigInt(moment.timeMs);
  } catch (error) {
    if (/^\d{4}-/.test(text)) problem = messageOf(error);
  }
  throw usageError(`The codec is timestamp, and ${quote(text)} is not one. ${problem}`);
}
