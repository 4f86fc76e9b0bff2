// Operations are decoded by hand, one at a time: a request can hold millions, which must not all become
// objects at once, and a general decoder lets two actions in one operation pass.

import { NO_BYTES } from '../../base/bytes.js';
import { EbbError, invalidOperation } from '../../base/errors.js';
import { EMPTY_SLICE } from '../../base/slices/slice.js';
import type { Operation__Output } from '../../gen/ebbstore/v1/Operation.js';
import type { OwnRequest__Output } from '../../gen/ebbstore/v1/OwnRequest.js';
import type { StateDescriptor__Output } from '../../gen/ebbstore/v1/StateDescriptor.js';
import type { Action, Operation } from '../../state/operations/operation.js';
import { decoder, tagsOf } from './contract.js';
import { ACTION_DECODERS } from './decode-actions.js';
import { DecodeCache } from './decode-cache.js';
import { encodingFrom } from './descriptor-messages.js';
import { textOf, WireReader } from './wire-reader.js';

type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

const REQUEST = tagsOf<OwnRequest__Output>('OwnRequest');
const OPERATION = tagsOf<Operation__Output>('Operation');

const decodeDescriptor = decoder<StateDescriptor__Output>('StateDescriptor');
const stateNames = new DecodeCache(textOf);
const declarations = new DecodeCache((bytes) => encodingFrom(decodeDescriptor(bytes)));

/** An ExecuteRequest, a PipelineRequest or an OwnRequest, which have the same field numbers. */
export interface OperationsRequest {
  /** The store's name or, in an OwnRequest, the encoded claim. */
  readonly target: Buffer | undefined;
  readonly operations: Iterable<Operation>;
  readonly ownerId: Buffer;
  readonly resume: boolean;
}

export function decodeOperationsRequest(message: Buffer): OperationsRequest {
  const operations = { [Symbol.iterator]: () => new OperationReader(WireReader.of(message)) };
  const request: Mutable<OperationsRequest> = {
    target: undefined,
    operations,
    ownerId: NO_BYTES,
    resume: false,
  };
  for (const reader = WireReader.of(message); reader.hasMore; ) {
    const tag = reader.number();
    if (tag === REQUEST.claim) request.target = reader.bytes();
    else if (tag === REQUEST.ownerId) request.ownerId = reader.bytes();
    else if (tag === REQUEST.resume) request.resume = reader.bool();
    else reader.skip(tag);
  }
  return request;
}

/** Decodes a request's operations one by one. V8 can inline an iterator's `next`, but not a generator's. */
class OperationReader implements Iterator<Operation> {
  constructor(private readonly reader: WireReader) {}

  next(): IteratorResult<Operation> {
    if (!this.reader.find(REQUEST.operations)) return { done: true, value: undefined };
    return { done: false, value: decodeOperation(this.reader.message()) };
  }
}

const NO_ACTION: Action = {
  type: 'malformed',
  error: invalidOperation('The operation has no action, or one that this server does not know.'),
};

export function decodeOperation(reader: WireReader): Mutable<Operation> {
  const operation: Mutable<Operation> = {
    state: '',
    key: EMPTY_SLICE,
    namespace: EMPTY_SLICE,
    eventTimeMs: undefined,
    ttlMs: undefined,
    peek: false,
    declared: undefined,
    action: NO_ACTION,
    cellKey: undefined,
    cellKeyStateId: undefined,
    timerKey: undefined,
  };
  try {
    while (reader.hasMore) {
      const tag = reader.number();
      if (tag === OPERATION.state) operation.state = stateNames.get(reader.slice());
      else if (tag === OPERATION.key) operation.key = reader.slice();
      else if (tag === OPERATION.declared) operation.declared = declarations.get(reader.slice());
      else if (tag === OPERATION.namespace) operation.namespace = reader.slice();
      else if (tag === OPERATION.eventTimeMs) operation.eventTimeMs = reader.number();
      else if (tag === OPERATION.ttlMs) operation.ttlMs = reader.number();
      else if (tag === OPERATION.peek) operation.peek = reader.bool();
      else {
        const decodeAction = ACTION_DECODERS.get(tag);
        if (!decodeAction) reader.skip(tag);
        else if (operation.action === NO_ACTION) operation.action = decodeAction(reader.message());
        else throw invalidOperation('The operation has two actions. Send one each.');
      }
    }
  } catch (thrown) {
    const error =
      thrown instanceof EbbError ? thrown : invalidOperation('The operation is not valid protobuf.');
    operation.action = { type: 'malformed', error };
  }
  return operation;
}
