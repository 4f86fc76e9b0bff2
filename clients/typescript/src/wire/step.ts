// One operation on its way: how it is written, and how its result is handed back.
import { fromBinary } from '@bufbuild/protobuf';
import { type Duration, toMilliseconds } from '../duration.js';
import { codeName, EbbError, ignore, invalid, isInconclusive, withUnknownOutcome } from '../errors.js';
import { type Failure, FailureSchema } from '../gen/ebbstore/v1/operation_pb.js';
import type { Reader } from './reader.js';
import type { Writer } from './writer.js';

/** Text stands for its UTF-8 bytes. */
export type Key = string | Uint8Array;

export interface KeyOptions {
  /** Separates several instances of a state under one key, such as one for each product. */
  readonly namespace?: Key;
  /** The record's time, in milliseconds since the epoch: event-time state is read and written as of it. */
  readonly eventTimeMs?: number;
}

export interface ReadOptions extends KeyOptions {
  /** Read without renewing or removing anything. */
  readonly peek?: boolean;
}

export interface WriteOptions extends KeyOptions {
  /** Replaces the state's TTL for the entries written. */
  readonly ttl?: Duration;
}

/** The field numbers of Operation's actions. */
export const Action = {
  get: 7,
  put: 8,
  add: 9,
  append: 10,
  range: 11,
  replace: 12,
  remove: 13,
  clear: 14,
  expect: 15,
  setTimer: 16,
  deleteTimer: 17,
  pollEvents: 18,
  ackEvents: 19,
  advanceWatermark: 20,
  setClock: 21,
  setPosition: 22,
  commit: 23,
  rollback: 24,
  eraseKey: 25,
  touch: 27,
} as const;

const READS: readonly number[] = [Action.get, Action.range, Action.expect, Action.pollEvents];
const OPERATIONS_FIELD = 2;
const DECLARED_FIELD = 26;
export const FAILURE_FIELD = 5;

/** Gets the reader at the Result's body, whose field number is 0 if there is none. */
export type ReadResult<T> = (result: Reader, field: number) => T;

/** Where operations go: a pipeline, a batch or a transaction. */
export interface Runner {
  /** A failure fails the whole, and is reported there, so that single operations need not be awaited. */
  readonly isAtomic: boolean;
  run<T>(step: Step<T>): Promise<T>;
  /** Runs a read and its write with no other task of that name in between. Only transactions can. */
  exclusive?<T>(name: string, task: () => Promise<T>): Promise<T>;
}

export class Step<T = unknown> {
  /** How many operations it writes. Each gets one call of `settle` or `fail`. */
  readonly count: number = 1;
  /** The encoded kind and codecs that the server is to check the state against. */
  declared: Uint8Array | undefined = undefined;
  /** The request's field for operations. */
  field = OPERATIONS_FIELD;
  /** Makes it a peek, whatever its options say. */
  isPeek = false;
  private promise: Promise<T> | undefined = undefined;
  private resolve: (value: never) => void = ignore;
  private reject: (error: unknown) => void = ignore;

  constructor(
    readonly action: number,
    private writeAction: ((writer: Writer) => void) | undefined,
    readonly readResult: ReadResult<T>,
    readonly state = '',
    private readonly key: Key = '',
    readonly options: (ReadOptions & WriteOptions) | undefined = undefined,
  ) {}

  get isWrite(): boolean {
    return !READS.includes(this.action);
  }

  start(): Promise<T> {
    this.promise = new Promise<T>((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    return this.promise;
  }

  /** Call it once. If it throws, as it does for an operation over `maxBytes`, the writer is as it was. */
  write(writer: Writer, maxBytes = Infinity): void {
    const start = writer.length;
    try {
      this.writeOperations(writer, maxBytes);
    } catch (thrown) {
      writer.length = start;
      throw thrown;
    }
  }

  /** Hands over the Result, unless it is a failure, which it gives back. */
  settle(result: Reader, isQuiet: boolean): EbbError | undefined {
    const field = result.next();
    if (field === FAILURE_FIELD) {
      const error = failureOf(result);
      return this.isWrite && isInconclusive(error) ? withUnknownOutcome(error) : error;
    }
    try {
      this.accept(result, field, isQuiet);
    } catch (thrown) {
      this.rejectWith(thrown, isQuiet);
    }
    return undefined;
  }

  /** `isQuiet`: a commit or a batch reports the error too, so nobody has to await this step. */
  fail(error: unknown, isQuiet: boolean): void {
    this.rejectWith(error, isQuiet);
  }

  protected writeOperations(writer: Writer, maxBytes: number): void {
    this.writeOperation(writer, maxBytes, this.key, this.writeAction, undefined);
    // So that the value need not live, and be copied by the collector, until the answer comes.
    this.writeAction = undefined;
  }

  protected writeOperation<Item>(
    writer: Writer,
    maxBytes: number,
    key: Key,
    writeAction: ((writer: Writer, item: Item) => void) | undefined,
    item: Item,
  ): void {
    const operation = writer.open(this.field);
    if (this.state !== '') writer.bytes(1, this.state);
    if (key !== '') writer.bytes(2, key);
    if (this.declared) writer.bytes(DECLARED_FIELD, this.declared);
    this.writeOptions(writer);
    if (writeAction) {
      const action = writer.open(this.action);
      writeAction(writer, item);
      writer.close(action);
    } else writer.empty(this.action);
    const sizeBytes = writer.length - operation;
    if (sizeBytes > maxBytes)
      throw invalid(`The operation takes ${sizeBytes} bytes, and the limit is ${maxBytes}.`, 'TOO_LARGE');
    writer.close(operation);
  }

  protected accept(result: Reader, field: number, _isQuiet: boolean): void {
    this.resolve(this.readResult(result, field) as never);
  }

  protected rejectWith(error: unknown, isQuiet: boolean): void {
    if (isQuiet) this.promise?.catch(ignore);
    this.reject(error);
  }

  private writeOptions(writer: Writer): void {
    const { options } = this;
    writer.flag(6, this.isPeek || options?.peek);
    if (options === undefined) return;
    if (options.eventTimeMs !== undefined) writer.integer(4, checkTime('eventTimeMs', options.eventTimeMs));
    if (options.namespace !== undefined) writer.bytes(3, options.namespace);
    if (options.ttl !== undefined) writer.integer(5, toMilliseconds(options.ttl, 'ttl', 1));
  }
}

export function failureOf(at: Reader): EbbError {
  return errorOf(fromBinary(FailureSchema, at.view()));
}

export function errorOf({ code, reason, message, metadata }: Failure): EbbError {
  return new EbbError(codeName(code), reason, message, { metadata });
}

export function isKey(key: unknown): key is Key {
  return typeof key === 'string' ? key.isWellFormed() : key instanceof Uint8Array;
}

export function checkKey(key: unknown): Key {
  if (isKey(key)) return key;
  throw invalid(`The key must be well-formed text or bytes, and is ${key === null ? 'null' : typeof key}.`);
}

/** Keeps a missing key from becoming the empty key, as a default parameter would make it. */
export function givenKey(key: Key): Key {
  return key === undefined ? (null as never) : key;
}

export function checkTime(what: string, timeMs: number): number {
  if (Number.isSafeInteger(timeMs)) return timeMs;
  throw invalid(`${what} is ${String(timeMs)}. Give whole milliseconds since the epoch, as a number.`);
}

export function checkInt64<T extends number | bigint>(what: string, value: T): T {
  if (typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value))
    return value;
  throw invalid(
    `${what} is ${String(value)}. Give a whole number below 2^53, or a bigint that fits 64 bits.`,
  );
}

export function checkLimit(what: string, limit: number): number {
  if (Number.isInteger(limit) && limit > 0 && limit < 2 ** 32) return limit;
  throw invalid(`${what} is ${limit}. Give a whole number above 0.`);
}
