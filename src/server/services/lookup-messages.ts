// Lookup's request and response. Like Execute's, its operations are decoded one at a time, as they run.

import { invalidOperation } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { checkName } from '../../base/names.js';
import type { LookupRequest__Output } from '../../gen/ebbstore/v1/LookupRequest.js';
import type { LookupResponse } from '../../gen/ebbstore/v1/LookupResponse.js';
import type { Operation } from '../../state/operations/operation.js';
import { type Partitioner, partitionOf } from '../../state/partitioners.js';
import type { Reading } from '../../store/reading.js';
import { directEncoder, tagsOf } from '../codec/contract.js';
import { decodeOperation } from '../codec/decode-operations.js';
import { resultMessage } from '../codec/messages.js';
import { partitionerOf } from '../codec/restore-target.js';
import { WireReader } from '../codec/wire-reader.js';

const REQUEST = tagsOf<LookupRequest__Output>('LookupRequest');
const encodeResponse = directEncoder<LookupResponse>('LookupResponse');

export interface LookupRequest {
  readonly operations: Iterable<Operation>;
  /** Returns the name of the store that has the operation's key. */
  storeOf(operation: Operation): string;
}

export interface Answer extends Reading {
  readonly epoch: number;
}

export function decodeLookupRequest(message: Buffer): LookupRequest {
  const stores: string[] = [];
  let partitioner = 0;
  for (const reader = WireReader.of(message); reader.hasMore && stores.length <= LIMITS.stores; ) {
    const tag = reader.number();
    if (tag === REQUEST.stores) stores.push(reader.string());
    else if (tag === REQUEST.partitioner) partitioner = reader.number();
    else reader.skip(tag);
  }
  if (stores.length === 0 || stores.length > LIMITS.stores)
    throw invalidOperation(`Name 1 to ${LIMITS.stores} stores, one for each partition.`);
  for (const name of stores) checkName('store', name);
  const hash: Partitioner | undefined = stores.length > 1 ? partitionerOf(partitioner) : undefined;
  return {
    operations: { [Symbol.iterator]: () => operationsIn(message) },
    storeOf: ({ key }) => stores[hash ? partitionOf(key.asBuffer(), hash, stores.length) : 0] as string,
  };
}

function* operationsIn(message: Buffer): Generator<Operation> {
  for (const reader = WireReader.of(message); reader.find(REQUEST.operations); )
    yield decodeOperation(reader.message());
}

/** Protobuf reads several of these, one after another, as one response. */
export function encodeAnswers(answers: readonly Answer[]): Buffer {
  return encodeResponse({
    results: answers.map(({ result, asOfMs }) => ({ ...resultMessage(result), asOfMs })),
    epochs: answers.map(({ epoch }) => epoch),
  });
}
