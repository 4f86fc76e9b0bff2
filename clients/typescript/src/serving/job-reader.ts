// Reads the state of a partitioned job from another process. The servers route each key to its store.
import type { Client } from '../client.js';
import { EbbError, invalid } from '../errors.js';
import { LookupRequestSchema } from '../gen/ebbstore/v1/state_service_pb.js';
import type { EntryOf, HandleOf, StateDefinition, States } from '../state/definitions.js';
import { choose, declaredOf } from '../state/descriptor.js';
import { arrayOf, type Channel, keyOfPair } from '../state/handle.js';
import { withStates } from '../store/operations.js';
import { PARTITIONERS } from '../store/restore.js';
import { type CallOptions, encode } from '../transport/connection.js';
import { AS_OF_FIELD, type Entry, type MapEntry } from '../wire/results.js';
import type { Key, KeyOptions, ReadResult, Step } from '../wire/step.js';
import { Writer } from '../wire/writer.js';
import { type Found, lookUp, type Servers } from './lookup.js';

const OPERATIONS_FIELD = 3;
/** This many of the longest keys fit one request. */
const KEYS_PER_LOOKUP = 4096;

export interface ReaderOptions {
  /** The store of each partition, in order. */
  readonly stores: readonly string[];
  /** The one that the job's producers use. Not needed for one store. */
  readonly partitioner?: keyof typeof PARTITIONERS;
}

export type LookupOptions = KeyOptions & CallOptions;

export interface Answer<T> {
  /** `undefined` if the key has no entry. Reading it throws `error`, so that a failure cannot pass for absence. */
  readonly value: T | undefined;
  /** The time that it was answered as of. Undefined for event-time state before the first watermark. */
  readonly asOfMs: number | undefined;
  readonly error?: EbbError;
}

/** `Address` is a key or, for a map, a key and a map key. */
export interface StateReader<Address, T> {
  /** The answers in the order of the addresses. Each fails alone, and the call only if no server answers. */
  getMany(addresses: Iterable<Address> & object, options?: LookupOptions): Promise<Answer<T>[]>;
}

type ReaderOf<E> =
  E extends MapEntry<infer K, infer T>
    ? StateReader<readonly [key: Key, mapKey: K], T>
    : StateReader<Key, E extends Entry<infer T> ? T : never>;

type StateReaders<S extends States> = {
  readonly [N in keyof S as [S[N]['scope'], HandleOf<S[N]>] extends ['keyed', { get: unknown }]
    ? N
    : never]: ReaderOf<EntryOf<S[N]>>;
};

/** Has the keyed states that have a `get`. Each is a property too, unless its name is taken. */
export type JobReader<S extends States> = { readonly states: StateReaders<S> } & Omit<
  StateReaders<S>,
  'states' | 'then'
>;

/** `clients` has one for each server that may hold one of the stores. Nothing is created, renewed or removed. */
export function createReader<S extends States>(
  clients: Client | readonly Client[],
  states: S,
  { stores, partitioner }: ReaderOptions,
): JobReader<S> {
  const connections = [clients].flat().map(({ connection }) => connection);
  if (connections.length === 0) throw invalid('Give a client for each server, and at least one.');
  if (!Array.isArray(stores) || stores.length === 0)
    throw invalid('Give the store of each partition, in order.');
  const isNeeded = stores.length > 1 || partitioner !== undefined;
  const header = encode(LookupRequestSchema, {
    stores,
    partitioner: isNeeded ? choose('partitioner', PARTITIONERS, partitioner as string) : undefined,
  });
  const servers = { connections, stores: [...stores], header };
  const readers = Object.entries(states)
    .filter(([, { scope, descriptor }]) => scope === 'keyed' && descriptor.kind.case !== 'list')
    .map(([name, definition]) => [name, { getMany: getMany.bind(undefined, servers, name, definition) }]);
  return withStates({ states: Object.fromEntries(readers) }) as JobReader<S>;
}

async function getMany(
  servers: Servers,
  name: string,
  definition: StateDefinition,
  addresses: Iterable<unknown>,
  { timeout, signal, ...options }: LookupOptions = {},
): Promise<Answer<unknown>[]> {
  const { operations, read } = encodeGets(name, definition, arrayOf(addresses), options);
  const answers: Answer<unknown>[] = [];
  while (answers.length < operations.length) {
    const some = operations.slice(answers.length, answers.length + KEYS_PER_LOOKUP);
    for (const found of await lookUp(servers, some, { timeout, signal })) answers.push(answerOf(found, read));
  }
  return answers;
}

/** The state's own handle knows how to write a get and read its result, so this records what it would send. */
function encodeGets(
  name: string,
  { descriptor, handle }: StateDefinition,
  addresses: readonly unknown[],
  options: KeyOptions,
): { operations: Buffer[]; read: ReadResult<unknown> } {
  const writer = new Writer();
  const ends: number[] = [];
  const declared = declaredOf(descriptor).bytes;
  let read!: ReadResult<unknown>;
  const run = (step: Step): void => {
    step.declared = declared;
    step.field = OPERATIONS_FIELD;
    step.write(writer);
    ends.push(writer.length);
    read = step.readResult;
  };
  const state = handle({ run } as Channel, name) as { get(...all: unknown[]): unknown };
  for (const address of addresses) {
    const pair = address as readonly [Key, unknown];
    if (descriptor.kind.case === 'map') state.get(keyOfPair(pair, 'map key'), pair[1], options);
    else state.get(address, options);
  }
  const bytes = writer.written();
  return { operations: ends.map((end, index) => bytes.subarray(ends[index - 1], end)), read };
}

function answerOf<T>(found: Found, read: ReadResult<T>): Answer<T> {
  try {
    if (found instanceof EbbError) throw found;
    const times = found.clone();
    return {
      value: read(found, found.next()),
      asOfMs: times.find(AS_OF_FIELD) ? times.integer() : undefined,
    };
  } catch (thrown) {
    // Not enumerable, so that the answers can still be logged.
    return Object.defineProperty({ error: thrown, asOfMs: undefined }, 'value', {
      get(): never {
        throw thrown;
      },
    }) as Answer<T>;
  }
}
