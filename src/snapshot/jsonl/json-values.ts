// Converts keys and payloads to and from JSON without loss: any bytes, all 64 bits of an integer, and negative zero.
import { z } from 'zod';
import { Slice } from '../../base/slices/slice.js';
import { bytesToJson } from '../../base/text.js';
import { doubles, numericKindOf } from '../../state/encoding/accumulators.js';
import type { Kind } from '../../state/schema/descriptor.js';

const BYTES_RULE =
  'must be a string, or {"base64": "..."} for other bytes; write a number or a JSON document as a string';
const INT64_RULE = 'must be a 64-bit integer, in quotes if it is beyond 2^53';
const LONE_SURROGATE = /\p{Cs}/u;

export const jsonBytes = z
  .union([z.string(), z.strictObject({ base64: z.base64() })], BYTES_RULE)
  .refine((json) => typeof json !== 'string' || !LONE_SURROGATE.test(json), 'holds half a character')
  .transform((json) => (typeof json === 'string' ? Buffer.from(json) : Buffer.from(json.base64, 'base64')))
  .transform(Slice.of);

export const jsonInt64 = z
  .union([z.int(INT64_RULE), z.string().regex(/^-?\d{1,19}$/, INT64_RULE)], INT64_RULE)
  .transform(BigInt)
  .refine((value) => BigInt.asIntN(64, value) === value, INT64_RULE);

const jsonDouble = z.union([z.number(), z.literal('-0').transform(() => -0)], 'must be a finite number');

/** The doubles of an accumulator, in the order of its payload. */
const FIELDS = { stats: ['count', 'sum', 'min', 'max', 'mean', 'm2'], decay: ['sum', 'timeMs'] } as const;

export function payloadToJson(stateKind: Kind, payload: Buffer): unknown {
  const kind = numericKindOf(stateKind);
  if (!kind) return bytesToJson(payload);
  const doubleAt = (index: number): number | string => {
    const value = payload.readDoubleBE(8 * index);
    return Object.is(value, -0) ? '-0' : value;
  };
  if (kind.type === 'reducing')
    return kind.numberType === 'int64' ? String(payload.readBigInt64BE()) : doubleAt(0);
  return Object.fromEntries(FIELDS[kind.type].map((field, index) => [field, doubleAt(index)]));
}

export function payloadSchema(stateKind: Kind): z.ZodType<Slice> {
  const kind = numericKindOf(stateKind);
  if (!kind) return jsonBytes;
  if (kind.type === 'reducing') {
    return kind.numberType === 'int64'
      ? jsonInt64.transform(int64Payload)
      : jsonDouble.transform((value) => doubles(value));
  }
  const fields = FIELDS[kind.type];
  return z
    .strictObject(Object.fromEntries(fields.map((field) => [field, jsonDouble])))
    .transform((values) => doubles(...fields.map((field) => values[field] as number)));
}

function int64Payload(value: bigint): Slice {
  const payload = Slice.allocate(8);
  payload.setInt64(0, value);
  return payload;
}
