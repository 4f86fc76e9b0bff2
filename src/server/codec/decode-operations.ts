// Operations are decoded by hand, one at a time: a request can hold millions, which must not all become
// objects at once, and a general decoder lets two actions in one operation pass.
import { NO_BYTES } from '../../base/bytes.js';
import { EbbError, invalidOperation } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import type { Action, Operation, Timer } from '../../state/operations/operation.js';
import { decodeDeclared } from './decode-declared.js';
import { BYTES, FIXED64, textOf, VARINT, WireReader } from './wire-reader.js';

type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

const number = (field: number): number => (field << 3) | VARINT;
const bytes = (field: number): number => (field << 3) | BYTES;
const double = (field: number): number => (field << 3) | FIXED64;

const [N1, N2, N3, N4, N5, N6] = [1, 2, 3, 4, 5, 6].map(number);
const [B1, B2, B3, B5, B26] = [1, 2, 3, 5, 26].map(bytes);
const D2 = double(2);

/** An ExecuteRequest, a PipelineRequest or an OwnRequest, whose fields line up. */
export interface OperationsRequest {
  /** The store's name, or an Own's encoded claim. */
  readonly target: Buffer | undefined;
  readonly operations: Iterable<Operation>;
  readonly ownerId: Buffer;
  readonly resume: boolean;
}

export function decodeOperationsRequest(message: Buffer): OperationsRequest {
  const operations = { [Symbol.iterator]: () => operationsIn(message) };
  const request: Mutable<OperationsRequest> = {
    target: undefined,
    operations,
    ownerId: NO_BYTES,
    resume: false,
  };
  for (const reader = new WireReader(message); reader.hasMore; ) {
    const tag = reader.number();
    if (tag === B1) request.target = reader.bytes();
    else if (tag === B3) request.ownerId = reader.bytes();
    else if (tag === N4) request.resume = reader.bool();
    else reader.skip(tag);
  }
  return request;
}

function* operationsIn(message: Buffer): Generator<Operation, void> {
  let state = '';
  for (const reader = new WireReader(message); reader.hasMore; ) {
    const tag = reader.number();
    if (tag !== B2) {
      reader.skip(tag);
      continue;
    }
    const operation = decodeOperation(reader.message(), state);
    state = operation.state;
    yield operation;
  }
}

const NO_ACTION: Action = {
  type: 'malformed',
  error: invalidOperation('The operation has no action, or one that this server does not know.'),
};

function decodeOperation(reader: WireReader, likelyState: string): Operation {
  const operation: Mutable<Operation> = {
    state: '',
    key: NO_BYTES,
    namespace: NO_BYTES,
    eventTimeMs: undefined,
    ttlMs: undefined,
    peek: false,
    declared: undefined,
    action: NO_ACTION,
  };
  try {
    while (reader.hasMore) {
      const tag = reader.number();
      const decodeAction = ACTIONS.get(tag);
      if (decodeAction) {
        if (operation.action !== NO_ACTION)
          throw invalidOperation('The operation has two actions. Send one each.');
        operation.action = decodeAction(reader.message());
      } else if (tag === B1) operation.state = reader.stringLike(likelyState);
      else if (tag === B2) operation.key = reader.bytes();
      else if (tag === B3) operation.namespace = reader.bytes();
      else if (tag === N4) operation.eventTimeMs = reader.number();
      else if (tag === N5) operation.ttlMs = reader.number();
      else if (tag === N6) operation.peek = reader.bool();
      else if (tag === B26) operation.declared = decodeDeclared(reader);
      else reader.skip(tag);
    }
  } catch (thrown) {
    const error =
      thrown instanceof EbbError ? thrown : invalidOperation('The operation is not valid protobuf.');
    operation.action = { type: 'malformed', error };
  }
  return operation;
}

/** The fields of an action by number. No action has more than six, nor two of one number and different types. */
interface Fields {
  b1?: Buffer;
  b2?: Buffer;
  b3?: Buffer;
  b5?: Buffer;
  n1?: number;
  n2?: number;
  n3?: number;
  n4?: number;
  n6?: number;
}

function fieldsOf(reader: WireReader): Fields {
  const none = undefined;
  const fields: Fields = {
    b1: none,
    b2: none,
    b3: none,
    b5: none,
    n1: none,
    n2: none,
    n3: none,
    n4: none,
    n6: none,
  };
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === B1) fields.b1 = reader.bytes();
    else if (tag === B2) fields.b2 = reader.bytes();
    else if (tag === B3) fields.b3 = reader.bytes();
    else if (tag === B5) fields.b5 = reader.bytes();
    else if (tag === N1) fields.n1 = reader.number();
    else if (tag === N2) fields.n2 = reader.number();
    else if (tag === N3) fields.n3 = reader.number();
    else if (tag === N4) fields.n4 = reader.number();
    else if (tag === N6) fields.n6 = reader.number();
    else reader.skip(tag);
  }
  return fields;
}

function fromFields(make: (fields: Fields) => Action): (reader: WireReader) => Action {
  return (reader) => make(fieldsOf(reader));
}

const ACTIONS = new Map<number, (reader: WireReader) => Action>([
  [bytes(7), fromFields(({ b1 }) => ({ type: 'get', mapKey: b1 }))],
  [
    bytes(8),
    fromFields(({ b1, b2, n3, n4 }) => ({
      type: 'put',
      value: b1 ?? NO_BYTES,
      mapKey: b2,
      ifAbsent: !!n3,
      ifNewer: !!n4,
    })),
  ],
  [bytes(9), decodeAdd],
  [bytes(10), (reader) => ({ type: 'append', values: repeatedBytes(reader) })],
  [
    bytes(11),
    fromFields(({ b1, b2, n3, n4 = 0, b5 = NO_BYTES, n6 }) => ({
      type: 'range',
      fromMapKey: b1,
      toMapKey: b2,
      reverse: !!n3,
      limit: n4 >>> 0,
      pageToken: b5,
      countOnly: !!n6,
    })),
  ],
  [bytes(12), (reader) => ({ type: 'replace', values: repeatedBytes(reader) })],
  [bytes(13), fromFields(({ b1 = NO_BYTES }) => ({ type: 'remove', mapKey: b1 }))],
  [bytes(14), fromFields(() => ({ type: 'clear' }))],
  [bytes(15), fromFields(({ b1, b2 }) => ({ type: 'expect', mapKey: b1, value: b2 }))],
  [bytes(16), fromFields((fields) => ({ type: 'setTimer', timer: timerOf(fields) }))],
  [bytes(17), fromFields((fields) => ({ type: 'deleteTimer', timer: timerOf(fields) }))],
  [bytes(18), fromFields(({ n1 = 0 }) => ({ type: 'pollEvents', limit: n1 >>> 0 }))],
  [bytes(19), (reader) => ({ type: 'ackEvents', tokens: repeatedBytes(reader) })],
  [bytes(20), fromFields(advanceWatermarkOf)],
  [bytes(21), fromFields(({ n1 = 0 }) => ({ type: 'setClock', timeMs: n1 }))],
  [bytes(22), decodeSetPosition],
  [bytes(23), fromFields(() => ({ type: 'commit' }))],
  [bytes(24), fromFields(() => ({ type: 'rollback' }))],
  [bytes(25), fromFields(() => ({ type: 'eraseKey' }))],
]);

function decodeAdd(reader: WireReader): Action {
  const terms: (bigint | number)[] = [];
  while (reader.hasMore && terms.length < 2) {
    const tag = reader.number();
    if (tag === N1) terms.push(reader.sint64());
    else if (tag === D2) terms.push(reader.double());
    else reader.skip(tag);
  }
  const [term, second] = terms;
  if (term !== undefined && second === undefined) return { type: 'add', term };
  throw invalidOperation('add takes exactly one of int64_value and double_value.');
}

function repeatedBytes(reader: WireReader): Buffer[] {
  const items: Buffer[] = [];
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag !== B1) reader.skip(tag);
    else if (items.push(reader.bytes()) > LIMITS.itemsPerOperation) {
      throw new EbbError(
        'TOO_LARGE',
        `An operation takes at most ${LIMITS.itemsPerOperation} values or tokens.`,
      );
    }
  }
  return items;
}

function timerOf({ n1: timeDomain = 0, n2: timeMs = 0 }: Fields): Timer {
  if (timeDomain < 0 || timeDomain > 2) throw invalidOperation(`${timeDomain} is not a time_domain.`);
  return { timeDomain: timeDomain === 2 ? 'event' : 'processing', timeMs };
}

function advanceWatermarkOf({ b1: input = NO_BYTES, n2: timeMs, b3: idle }: Fields): Action {
  if ((timeMs === undefined) === (idle === undefined)) {
    throw invalidOperation('advance_watermark takes exactly one of time_ms and idle.');
  }
  return { type: 'advanceWatermark', input: textOf(input), progress: timeMs ?? 'idle' };
}

function decodeSetPosition(reader: WireReader): Action {
  let source = '';
  let offset = 0n;
  let expectedOffset: bigint | undefined;
  while (reader.hasMore) {
    const tag = reader.number();
    if (tag === B1) source = reader.string();
    else if (tag === N2) offset = reader.int64();
    else if (tag === N3) expectedOffset = reader.int64();
    else reader.skip(tag);
  }
  return { type: 'setPosition', source, offset, expectedOffset };
}
