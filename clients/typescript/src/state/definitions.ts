// The functions that declare states.
import { type Duration, toMilliseconds } from '../duration.js';
import { invalid } from '../errors.js';
import { NumberType, Reducer, type StateDescriptor } from '../gen/ebbstore/v1/state_descriptor_pb.js';
import {
  type Entry,
  type MapEntry,
  type ReadField,
  readSafeInteger,
  readStats,
  type Stats,
} from '../wire/results.js';
import { checkInt64, checkLimit } from '../wire/step.js';
import type { Writer } from '../wire/writer.js';
import { copyTerm } from './arguments.js';
import type { Bound } from './bound-handle.js';
import { type Codec, FieldCodec } from './codecs.js';
import { CounterMapHandle, ListHandle, MapHandle, type WindowedListHandle } from './collection-handles.js';
import {
  type CollectionOptions,
  choose,
  describeState,
  type Kind,
  type ScopeName,
  type StateOptions,
  type Time,
} from './descriptor.js';
import { type Channel, Shape } from './handle.js';
import {
  type Aggregator,
  type CustomFold,
  CustomFoldHandle,
  FoldHandle,
  ValueHandle,
  WindowedFoldHandle,
} from './single-handles.js';

/** A state without its name, which it gets from the object that it is listed in. */
export interface StateDefinition<H = unknown, E = unknown, S extends ScopeName = ScopeName> {
  readonly scope: S;
  readonly descriptor: StateDescriptor;
  readonly readEntry: ReadField<E>;
  handle(channel: Channel, name: string): H;
}

export type States = Readonly<Record<string, StateDefinition>>;
export type HandleOf<D extends StateDefinition> = ReturnType<D['handle']>;
export type EntryOf<D extends StateDefinition> = ReturnType<D['readEntry']>;

/** State that is not keyed takes no key. */
export type Handles<S extends States> = {
  readonly [N in keyof S]: S[N]['scope'] extends 'keyed' ? HandleOf<S[N]> : Bound<HandleOf<S[N]>>;
};

export type KeyedState<H, T> = StateDefinition<H, Entry<T>, 'keyed'>;
export type Late<D extends Time> = D extends 'event' ? undefined : never;
type FoldState<Term, T, D extends Time> = KeyedState<FoldHandle<Term, T, Late<D>>, T>;
type AggregateState<Term, T, D extends Time> = FoldState<Term, T, D> &
  Pick<Windowable<WindowedFoldHandle<Term, T>, T, T>, 'inWindows'>;
type CustomState<Term, A, T, D extends Time> = KeyedState<CustomFoldHandle<Term, A, T, Late<D>>, T>;

/** A state that can be given windows. It then has the handle `H`, and a window that closes holds a `Content`. */
export interface Windowable<H = unknown, T = unknown, Content = unknown> extends KeyedState<unknown, T> {
  readonly inWindows: {
    /** Set if the state's own options name it. */
    readonly time: Time | undefined;
    handle(channel: Channel, name: string): H;
    contentOf(entries: readonly Entry<T>[]): Content;
  };
}

/** One value per key. */
export function valueState<T>(codec: Codec<T>, options: StateOptions = {}): KeyedState<ValueHandle<T>, T> {
  const values = new FieldCodec(codec);
  const shape = new Shape(values.read);
  return {
    scope: 'keyed',
    descriptor: describeState({ case: 'value', value: {} }, 'keyed', options, codec.name),
    readEntry: shape.readEntry,
    handle: (channel, name) => new ValueHandle(channel, name, shape, values),
  };
}

export interface ListOptions extends CollectionOptions {
  /** Keep only the last so many elements appended. */
  readonly maxLength?: number;
}

/** Values in the order of appending, each with its own deadline. */
export function listState<T>(
  codec: Codec<T>,
  options: ListOptions = {},
): KeyedState<ListHandle<T>, T> & Pick<Windowable<WindowedListHandle<T>, T, T[]>, 'inWindows'> {
  const list = defineList('keyed', codec, options);
  const contentOf = (entries: readonly Entry<T>[]): T[] => entries.map(({ value }) => value);
  return { ...list, inWindows: { time: options.time, handle: list.handle, contentOf } };
}

/** A list of the store, and of no key. A rescale deals its elements out (`split`) or copies them (`union`). */
export function operatorListState<T, S extends 'split' | 'union'>(
  scope: S,
  codec: Codec<T>,
  options: CollectionOptions = {},
): StateDefinition<ListHandle<T>, Entry<T>, S> {
  return defineList(scope, codec, options);
}

function defineList<T, S extends ScopeName>(
  scope: S,
  codec: Codec<T>,
  { maxLength, ...options }: ListOptions,
): StateDefinition<ListHandle<T>, Entry<T>, S> {
  const values = new FieldCodec(codec);
  const shape = new Shape(values.read);
  const list = { maxLength: maxLength === undefined ? 0 : checkLimit('maxLength', maxLength) };
  return {
    scope,
    descriptor: describeState({ case: 'list', value: list }, scope, options, codec.name),
    readEntry: shape.readEntry,
    handle: (channel, name) => new ListHandle(channel, name, shape, values),
  };
}

type MapState<K, T, S extends ScopeName> = StateDefinition<MapHandle<K, T>, MapEntry<K, T>, S>;

/** Values ordered by the bytes of their map keys, each with its own deadline. */
export function mapState<K, T>(
  keys: Codec<K>,
  codec: Codec<T>,
  options?: CollectionOptions,
): MapState<K, T, 'keyed'> {
  return defineMap('keyed', keys, codec, options);
}

/** A map of the store, and of no key. A rescale copies it to every new store. */
export function broadcastState<K, T>(
  keys: Codec<K>,
  codec: Codec<T>,
  options?: CollectionOptions,
): MapState<K, T, 'broadcast'> {
  return defineMap('broadcast', keys, codec, options);
}

function defineMap<K, T, S extends ScopeName>(
  scope: S,
  keyCodec: Codec<K>,
  codec: Codec<T>,
  options: CollectionOptions = {},
): MapState<K, T, S> {
  const keys = new FieldCodec(keyCodec);
  const values = new FieldCodec(codec);
  const shape = new Shape<T, MapEntry<K, T>>(values.read, keys.read);
  return {
    scope,
    descriptor: describeState({ case: 'map', value: {} }, scope, options, codec.name, keyCodec.name),
    readEntry: shape.readEntry,
    handle: (channel, name) => new MapHandle(channel, name, shape, keys, values),
  };
}

function writeInt64(writer: Writer, term: number | bigint): void {
  writer.sint64(1, checkInt64(`The term, for a state without type: 'double',`, term));
}

function writeDouble(writer: Writer, term: number): void {
  if (typeof term !== 'number') throw invalid(`The term must be a number, and is of type ${typeof term}.`);
  writer.double(2, term);
}

const readDouble: ReadField<number> = (reader) => reader.double();

function defineFold<Term, T, D extends Time>(
  kind: Kind,
  options: StateOptions<D>,
  writeTerm: (writer: Writer, term: Term) => void,
  read: ReadField<T>,
): AggregateState<Term, T, D> {
  const shape = new Shape(read);
  return {
    scope: 'keyed',
    descriptor: describeState(kind, 'keyed', options),
    readEntry: shape.readEntry,
    handle: (channel, name) => new FoldHandle(channel, name, shape, writeTerm),
    inWindows: {
      time: options.time,
      handle: (channel, name) => new WindowedFoldHandle(channel, name, shape, writeTerm),
      contentOf: (entries) => (entries[0] as Entry<T>).value,
    },
  };
}

const REDUCERS = { sum: Reducer.SUM, min: Reducer.MIN, max: Reducer.MAX };
const NUMBER_READERS: Record<NumberKind, ReadField<number | bigint>> = {
  integer: readSafeInteger,
  bigint: (reader) => BigInt(reader.sint64()),
  double: readDouble,
};

/** `integer` and `bigint` are both 64-bit integers in the store. An `integer` result past 2^53 is an error. */
export type NumberKind = 'integer' | 'bigint' | 'double';
type TermOf<N> = N extends 'double' ? number : number | bigint;
type NumberOf<N> = N extends 'bigint' ? bigint : number;

interface Reduction<N> {
  readonly kind: { readonly reducer: Reducer; readonly numberType: NumberType };
  readonly read: ReadField<NumberOf<N>>;
  readonly write: (writer: Writer, term: TermOf<N>) => void;
}

function reductionOf<N extends NumberKind>(
  reducer: keyof typeof REDUCERS,
  type: N | undefined,
): Reduction<N> {
  const isDouble = type === 'double';
  return {
    kind: {
      reducer: choose('The reducer', REDUCERS, reducer),
      numberType: isDouble ? NumberType.DOUBLE : NumberType.INT64,
    },
    read: choose('type', NUMBER_READERS, type ?? 'integer') as Reduction<N>['read'],
    write: (isDouble ? writeDouble : writeInt64) as Reduction<N>['write'],
  };
}

/** One number per key, folded on the server. */
export function reducingState<N extends NumberKind = 'integer', D extends Time = 'processing'>(
  reducer: keyof typeof REDUCERS,
  { type, ...options }: StateOptions<D> & { readonly type?: N } = {},
): AggregateState<TermOf<NoInfer<N>>, NumberOf<NoInfer<N>>, NoInfer<D>> {
  const { kind, write, read } = reductionOf(reducer, type);
  return defineFold({ case: 'reducing', value: kind }, options, write, read);
}

type CounterMapState<K, N, D extends Time> = StateDefinition<
  CounterMapHandle<K, TermOf<N>, NumberOf<N>, Late<D>>,
  MapEntry<K, NumberOf<N>>,
  'keyed'
>;

/** One number per key and map key, folded on the server. */
export function counterMapState<K, N extends NumberKind = 'integer', D extends Time = 'processing'>(
  keyCodec: Codec<K>,
  reducer: keyof typeof REDUCERS,
  { type, ...options }: CollectionOptions<D> & { readonly type?: N } = {},
): CounterMapState<K, NoInfer<N>, NoInfer<D>> {
  const { kind, write, read } = reductionOf(reducer, type);
  const keys = new FieldCodec(keyCodec);
  const shape = new Shape<NumberOf<N>, MapEntry<K, NumberOf<N>>>(read, keys.read);
  return {
    scope: 'keyed',
    descriptor: describeState(
      { case: 'map', value: { reducing: kind } },
      'keyed',
      options,
      '',
      keyCodec.name,
    ),
    readEntry: shape.readEntry,
    handle: (channel, name) => new CounterMapHandle(channel, name, shape, keys, write),
  };
}

/** Count, sum, minimum, maximum, mean and variance per key, folded on the server. */
export function statsState<D extends Time = 'processing'>(
  options: StateOptions<D> = {},
): AggregateState<number, Stats, NoInfer<D>> {
  const aggregator = { case: 'stats', value: {} } as const;
  return defineFold({ case: 'aggregating', value: { aggregator } }, options, writeDouble, readStats);
}

/** A sum per key whose terms halve every `halfLife`, folded on the server. */
export function decayState<D extends Time = 'processing'>(
  halfLife: Duration,
  options: StateOptions<D> = {},
): FoldState<number, number, NoInfer<D>> {
  const halfLifeMs = BigInt(toMilliseconds(halfLife, 'The half-life', 1));
  const aggregator = { case: 'decay', value: { halfLifeMs } } as const;
  return defineFold({ case: 'aggregating', value: { aggregator } }, options, writeDouble, readDouble);
}

function defineCustomFold<Term, A, T, D extends Time>(
  codec: Codec<A>,
  fold: CustomFold<Term, A, T>,
  options: StateOptions<D> | undefined,
): CustomState<Term, A, T, D> {
  const stored = valueState(codec, options);
  const accumulators = new FieldCodec(codec);
  const shape = new Shape((reader) => fold.result(accumulators.read(reader)));
  return {
    ...stored,
    readEntry: shape.readEntry,
    handle: (channel, name) => new CustomFoldHandle(channel, name, shape, stored.handle(channel, name), fold),
  };
}

/** One value per key, folded by your function. Adding needs a transaction. */
export function customReducingState<T, D extends Time = 'processing'>(
  codec: Codec<T>,
  reduce: (current: T, term: T) => T,
  options?: StateOptions<D>,
): CustomState<T, T, T, NoInfer<D>> {
  const add = (current: T | undefined, term: T): T => (current === undefined ? term : reduce(current, term));
  const terms = new FieldCodec(codec);
  const copy = (term: T): T => (typeof term === 'object' ? terms.copy(term) : term);
  return defineCustomFold(codec, { copy, add, result: (current) => current }, options);
}

/** One accumulator per key, folded by your functions. Adding needs a transaction. */
export function customAggregatingState<Term, A, T, D extends Time = 'processing'>(
  codec: Codec<A>,
  aggregator: Aggregator<Term, A, T>,
  options?: StateOptions<D>,
): CustomState<Term, A, T, NoInfer<D>> {
  const add = (current: A | undefined, term: Term): A =>
    aggregator.add(current === undefined ? aggregator.create() : current, term);
  return defineCustomFold(
    codec,
    { copy: copyTerm, add, result: (current) => aggregator.result(current) },
    options,
  );
}
