// Compares the hand-written decoder with protobufjs, which is driven by the contract.

import fc from 'fast-check';
import Long from 'long';
import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { fuzzing } from '../../../test/support/form.js';
import { NO_BYTES } from '../../base/bytes.js';
import { Slice } from '../../base/slices/slice.js';
import { decodeOperationsRequest } from './decode-operations.js';

const root = new protobuf.Root();
root.resolvePath = (_importer, path) => new URL(`../../../proto/${path}`, import.meta.url).pathname;
const Request = root.loadSync('ebbstore/v1/state_service.proto').resolveAll().lookupType('ExecuteRequest');

const int64 = fc.oneof(
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  fc.bigInt(-300n, 300n),
  fc.bigInt(0n, 2n ** 54n),
);
const SCALARS = {
  string: fc.oneof(fc.constantFrom('a', 'ab', 'é', 'Ã©'), fc.string({ unit: 'grapheme' })),
  bytes: fc.uint8Array({ maxLength: 200 }).map((array) => Buffer.from(array)),
  bool: fc.boolean(),
  uint32: fc.integer({ min: 0, max: 2 ** 32 - 1 }),
  int64: int64.map((value) => Long.fromBigInt(value)),
  sint64: int64.map((value) => Long.fromBigInt(value)),
  double: fc.double(),
};

/** Valid declarations, since most random descriptors are invalid. */
const declarations = fc.oneof(
  fc.record({ value: fc.constant({}), codec: SCALARS.string }),
  fc.record({ map: fc.constant({}), codec: SCALARS.string, mapKeyCodec: SCALARS.string }),
);

/** Generates messages from the contract, so a field that is added there and forgotten in the decoder fails here. */
function messagesOf(type: protobuf.Type) {
  const valuesOf = (field) => {
    const { resolvedType } = field;
    if (field.name === 'declared') return declarations;
    const one =
      resolvedType instanceof protobuf.Type
        ? messagesOf(resolvedType)
        : (SCALARS[field.type] ?? fc.constantFrom(...Object.values(resolvedType.values)));
    return field.repeated ? fc.array(one, { maxLength: 4 }) : one;
  };
  const choices = type.oneofsArray.filter(({ oneof }) => oneof.length > 1);
  const free = type.fieldsArray.filter(({ partOf }) => !choices.includes(partOf));
  return fc
    .tuple(
      fc.record(Object.fromEntries(free.map((field) => [field.name, valuesOf(field)])), { requiredKeys: [] }),
      ...choices.map(({ fieldsArray }) =>
        fc.oneof(...fieldsArray.map((field) => fc.record({ [field.name]: valuesOf(field) }))),
      ),
    )
    .map((parts) => Object.assign({}, ...parts));
}

const requests = messagesOf(Request).map((request) => Buffer.from(Request.encode(request).finish()));

const time = (value) => (value === undefined ? undefined : Number(value));
const timer = ({ timeDomain, timeMs }) => ({
  timer: { timeDomain: timeDomain === 2 ? 'event' : 'processing', timeMs: time(timeMs) },
});

/** Where the core's form of an action differs from the contract's. */
const RESHAPE = {
  add: ({ int64Value, doubleValue, mapKey }) => ({ term: doubleValue ?? BigInt(int64Value), mapKey }),
  range: (range) => ({ ...range, fromTimeMs: time(range.fromTimeMs), toTimeMs: time(range.toTimeMs) }),
  setTimer: timer,
  deleteTimer: timer,
  advanceWatermark: ({ input, timeMs }) => ({ input, progress: time(timeMs) ?? 'idle' }),
  setClock: ({ timeMs }) => ({ timeMs: time(timeMs) }),
  setPosition: ({ source, offset, expectedOffset }) => ({
    source,
    offset: BigInt(offset),
    expectedOffset: expectedOffset && BigInt(expectedOffset),
  }),
};

function expectedOperations(bytes: Buffer) {
  const { operations } = Request.toObject(Request.decode(bytes), { defaults: true, longs: String });
  return operations.map(({ state, key, namespace, peek, eventTimeMs, ttlMs, declared, ...rest }) => {
    const [[type, fields], ...unknown] = Object.entries(rest);
    expect(unknown).toEqual([]);
    const action = { type, ...(RESHAPE[type]?.(fields) ?? fields) };
    const { map, codec, mapKeyCodec } = declared ?? {};
    const encoding = expect.objectContaining({ kind: { type: map ? 'map' : 'value' }, codec, mapKeyCodec });
    const times = { eventTimeMs: time(eventTimeMs), ttlMs: time(ttlMs) };
    return { state, key, namespace, peek, ...times, declared: declared ? encoding : undefined, action };
  });
}

const decode = (bytes) => [...decodeOperationsRequest(bytes).operations];

/** The decoder leaves most bytes where they lie. */
function withBuffers(value) {
  if (value instanceof Slice) return value.asBuffer();
  if (Array.isArray(value)) return value.map(withBuffers);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([field, inner]) => [field, withBuffers(inner)]));
}

test('it reads what protobufjs reads', () => {
  const agrees = fc.property(requests, (bytes) => {
    expect(withBuffers(decode(bytes))).toEqual(expectedOperations(bytes));
    expect((decodeOperationsRequest(bytes).target ?? NO_BYTES).toString()).toBe(Request.decode(bytes).store);
  });
  fc.assert(agrees, fuzzing(1000));
});

test('it passes over fields of a later contract', () => {
  const unknown = (writer) =>
    writer.uint32(800).int64(-1).uint32(801).double(1).uint32(802).string('x').uint32(805).fixed32(1);
  const writer = unknown(protobuf.Writer.create()).uint32(18).fork();
  unknown(unknown(writer).uint32(58).fork()).ldelim().uint32(10).string('s').ldelim();
  expect(decode(Buffer.from(writer.finish()))).toMatchObject([{ state: 's', action: { type: 'get' } }]);
});

test('a damaged request is refused whole, or its operations come without a throw', () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const outcomes = new Set();
  const survives = fc.property(
    requests,
    fc.array(edits, { minLength: 10, maxLength: 10 }),
    (sound, damages) => {
      for (const damage of damages) {
        const bytes = Buffer.from(sound);
        for (const [at, byte] of damage) bytes[at % bytes.length] = byte;
        let operations: Iterable<{ action: { type: string } }> = [];
        try {
          ({ operations } = decodeOperationsRequest(bytes));
        } catch (error) {
          expect(error).toBeInstanceOf(RangeError);
          outcomes.add('refused');
        }
        for (const { action } of operations) outcomes.add(action.type);
      }
    },
  );
  fc.assert(survives, fuzzing(500));
  expect([...outcomes]).toEqual(expect.arrayContaining(['refused', 'malformed', 'put']));
});
