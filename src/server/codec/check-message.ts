// protobufjs ignores wire types, repairs bad text, and makes an object of each of millions of fields.
// So a message is checked against its type before protobufjs sees it.
import protobuf from 'protobufjs';
import { EbbError } from '../../base/errors.js';
import { BYTES, VARINT, WireReader } from './wire-reader.js';

/** Several times the fields of the largest valid request, which has 1,024 states or 4,096 positions. */
const MAX_FIELDS = 65_536;

const WIRE_TYPES: Readonly<Record<string, number | undefined>> = protobuf.types.basic;

/** Throws a RangeError if the message is malformed. */
export function checkMessage(type: protobuf.Type, message: Buffer): void {
  let fields = 0;
  const check = ({ fieldsById }: protobuf.Type, reader: WireReader): void => {
    while (reader.hasMore) {
      if (++fields > MAX_FIELDS) {
        throw new EbbError('TOO_LARGE', `The ${type.name} has over ${MAX_FIELDS} fields. Send less.`);
      }
      const tag = reader.number();
      const field = fieldsById[Math.floor(tag / 8)]?.resolve() as protobuf.Field | undefined;
      if (field && !fitsWireType(field, tag & 7)) throw new RangeError('a field has the wrong type');
      if (field?.resolvedType instanceof protobuf.Type && !field.map)
        check(field.resolvedType, reader.message());
      else if (field?.type === 'string' && !field.map) reader.string();
      else reader.skip(tag);
    }
  };
  check(type, WireReader.of(message));
}

export function wireTypeOf(field: protobuf.Field): number {
  if (field.map) return BYTES;
  return field.resolve().resolvedType instanceof protobuf.Enum ? VARINT : (WIRE_TYPES[field.type] ?? BYTES);
}

/** A repeated field of numbers may also come packed, as bytes. */
function fitsWireType(field: protobuf.Field, wireType: number): boolean {
  return wireType === wireTypeOf(field) || (field.repeated && wireType === BYTES);
}
