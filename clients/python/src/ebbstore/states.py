"""Declarations of state. Each is also the typed index that gives its handle: `scope[state]`."""

from collections.abc import Callable
from datetime import timedelta
from typing import Generic, Literal, TypeVar

from typing_extensions import Unpack

from ebbstore.arguments import choose, positive
from ebbstore.codecs import Codec
from ebbstore.descriptors import Late, StateOptions, describe
from ebbstore.errors import invalid
from ebbstore.folds import STATS, Number, Reducer, ServerFold, decaying, reducing
from ebbstore.handles import (
    Aggregator,
    CounterMapHandle,
    CustomFoldHandle,
    FoldHandle,
    ListHandle,
    MapHandle,
    ValueHandle,
)
from ebbstore.results import Entry, MapEntry, Shape, Stats, deadline_of, shape_of
from ebbstore.v1 import operation_pb2
from ebbstore.v1 import state_descriptor_pb2 as pb
from ebbstore.wire import COUNT_ONE, GET, PEEK, Channel

T = TypeVar("T")
K = TypeVar("K")
Term = TypeVar("Term")
Accumulator = TypeVar("Accumulator")
H_co = TypeVar("H_co", covariant=True)
E_co = TypeVar("E_co", covariant=True)

_OPERATOR_SCOPES = {"split": pb.SCOPE_OPERATOR_SPLIT, "union": pb.SCOPE_OPERATOR_UNION}


class State(Generic[H_co, E_co]):
    """A declaration whose handles are of type `H_co`, and whose entries are of type `E_co`."""

    def __init__(
        self, kind: pb.StateDescriptor, shape: Shape[object, E_co], options: StateOptions[Late]
    ) -> None:
        self.name = kind.name
        self.descriptor = describe(**options)
        self.descriptor.MergeFrom(kind)
        self.is_keyed = self.descriptor.scope == pb.SCOPE_KEYED
        self.entry_of: Callable[[operation_pb2.Entry], E_co] = shape.entry_of
        self.read_entry: Callable[[operation_pb2.Result], E_co | None] = shape.read_entry
        self.declared = _encoding_of(kind)
        """What the server checks against the stored state, which a restore can change after Open."""
        # Indexed by whether the channel is shared.
        self.prefixes = [
            operation_pb2.Operation(state=kind.name, declared=declared).SerializeToString()
            for declared in (None, self.declared)
        ]

    @property
    def probe(self) -> bytes:
        """An operation that changes nothing, and fails unless the stored state still matches this one."""
        is_collection = self.declared.WhichOneof("kind") in ("list", "map")
        return self.prefixes[True] + (COUNT_ONE if is_collection else PEEK + GET)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> H_co:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class KeyedState(State[H_co, E_co]):
    """State that each key has its own of."""


class OperatorState(State[H_co, E_co]):
    """State of the store, and of no key."""


def _encoding_of(kind: pb.StateDescriptor) -> pb.StateDescriptor:
    encoding = pb.StateDescriptor()
    encoding.CopyFrom(kind)
    for field in ("name", "scope", "expires_whole"):
        encoding.ClearField(field)
    return encoding


def check_codec(codec: Codec[T]) -> None:
    if not isinstance(codec, Codec):
        raise invalid(
            f"{codec!r} is not a codec. Use STRING, BYTES, INT64, TIMESTAMP, Json() or Codec(...).",
            "INVALID_DESCRIPTOR",
        )


def decoder_of(codec: Codec[T]) -> Callable[[operation_pb2.Entry], T]:
    check_codec(codec)
    return lambda entry: codec.decode(entry.value)


class ValueState(KeyedState[ValueHandle[T], Entry[T]]):
    """One value per key."""

    def __init__(self, name: str, codec: Codec[T], **options: Unpack[StateOptions[object]]) -> None:
        self.shape, self.codec = shape_of(decoder_of(codec)), codec
        super().__init__(pb.StateDescriptor(name=name, value={}, codec=codec.name), self.shape, options)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> ValueHandle[T]:
        return ValueHandle(channel, self.prefixes[channel.is_shared] + address, self.shape, self.codec)


class _List(State[ListHandle[T], Entry[T]]):
    def __init__(self, kind: pb.StateDescriptor, codec: Codec[T], options: StateOptions[object]) -> None:
        self._shape, self._codec = shape_of(decoder_of(codec)), codec
        kind.codec = codec.name
        super().__init__(kind, self._shape, options)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> ListHandle[T]:
        return ListHandle(channel, self.prefixes[channel.is_shared] + address, self._shape, self._codec)


class ListState(_List[T], KeyedState[ListHandle[T], Entry[T]]):
    """Values in the order of appending, each with its own deadline. `max_length` keeps only the last ones."""

    def __init__(
        self,
        name: str,
        codec: Codec[T],
        *,
        max_length: int | None = None,
        expires_whole: bool = False,
        **options: Unpack[StateOptions[object]],
    ) -> None:
        """With `expires_whole`, all elements share one deadline, which each append moves."""
        kind = pb.ListKind(max_length=0 if max_length is None else positive(max_length, "max_length"))
        super().__init__(
            pb.StateDescriptor(name=name, list=kind, expires_whole=expires_whole), codec, options
        )


class OperatorListState(_List[T], OperatorState[ListHandle[T], Entry[T]]):
    """A list of the store. A rescale deals its elements out (`split`) or copies them all (`union`)."""

    def __init__(
        self,
        name: str,
        scope: Literal["split", "union"],
        codec: Codec[T],
        *,
        expires_whole: bool = False,
        **options: Unpack[StateOptions[object]],
    ) -> None:
        kind = pb.StateDescriptor(name=name, list={}, expires_whole=expires_whole)
        kind.scope = choose(_OPERATOR_SCOPES, scope, "The scope")
        super().__init__(kind, codec, options)


class AnyMapState(State[H_co, MapEntry[K, T]], Generic[H_co, K, T]):
    """What a map of values and a map of counters have in common."""

    def __init__(
        self,
        kind: pb.StateDescriptor,
        keys: Codec[K],
        value_of: Callable[[operation_pb2.Entry], T],
        options: StateOptions[Late],
    ) -> None:
        check_codec(keys)

        def entry_of(entry: operation_pb2.Entry) -> MapEntry[K, T]:
            return MapEntry(
                value_of(entry), entry.timestamp_ms, deadline_of(entry), keys.decode(entry.map_key)
            )

        self._shape, self.keys = Shape(value_of, entry_of), keys
        kind.map_key_codec = keys.name
        super().__init__(kind, self._shape, options)


class _Map(AnyMapState[MapHandle[K, T], K, T]):
    _scope: pb.Scope

    def __init__(
        self,
        name: str,
        keys: Codec[K],
        codec: Codec[T],
        *,
        expires_whole: bool = False,
        **options: Unpack[StateOptions[object]],
    ) -> None:
        """With `expires_whole`, all entries share one deadline, which a renewal of any of them moves."""
        value_of, self._codec = decoder_of(codec), codec
        kind = pb.StateDescriptor(
            name=name, map={}, codec=codec.name, scope=self._scope, expires_whole=expires_whole
        )
        super().__init__(kind, keys, value_of, options)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> MapHandle[K, T]:
        return MapHandle(
            channel, self.prefixes[channel.is_shared] + address, self._shape, self.keys, self._codec
        )


class MapState(_Map[K, T], KeyedState[MapHandle[K, T], MapEntry[K, T]]):
    """Values ordered by the bytes of their map keys, each with its own deadline."""

    _scope = pb.SCOPE_KEYED


class BroadcastState(_Map[K, T], OperatorState[MapHandle[K, T], MapEntry[K, T]]):
    """A map of the store. A rescale copies it to every new store."""

    _scope = pb.SCOPE_BROADCAST


class CounterMapState(
    AnyMapState[CounterMapHandle[K, Number, Late], K, Number],
    KeyedState[CounterMapHandle[K, Number, Late], MapEntry[K, Number]],
    Generic[K, Number, Late],
):
    """One number for each map key, folded on the server."""

    def __init__(
        self,
        name: str,
        keys: Codec[K],
        reducer: Reducer,
        number: type[Number],
        *,
        expires_whole: bool = False,
        **options: Unpack[StateOptions[Late]],
    ) -> None:
        self._fold: ServerFold[Number] = reducing(reducer, number)
        kind = pb.StateDescriptor(
            name=name, map={"reducing": self._fold.reducing}, expires_whole=expires_whole
        )
        AnyMapState.__init__(self, kind, keys, self._fold.value_of, options)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> CounterMapHandle[K, Number, Late]:
        address = self.prefixes[channel.is_shared] + address
        return CounterMapHandle(channel, address, self._shape, self.keys, self._fold.is_integer)


class _Fold(KeyedState[FoldHandle[Term, T, Late], Entry[T]]):
    def __init__(self, name: str, fold: ServerFold[T], options: StateOptions[Late]) -> None:
        self._shape, self._is_integer = shape_of(fold.value_of), fold.is_integer
        super().__init__(fold.kind_of(name), self._shape, options)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> FoldHandle[Term, T, Late]:
        return FoldHandle(channel, self.prefixes[channel.is_shared] + address, self._shape, self._is_integer)


class ReducingState(_Fold[Number, Number, Late]):
    """One number per key, folded on the server. An `int` has 64 bits."""

    def __init__(
        self, name: str, reducer: Reducer, number: type[Number], **options: Unpack[StateOptions[Late]]
    ) -> None:
        super().__init__(name, reducing(reducer, number), options)


class StatsState(_Fold[float, Stats, Late]):
    """Count, sum, minimum, maximum, mean and variance per key, folded on the server."""

    def __init__(self, name: str, **options: Unpack[StateOptions[Late]]) -> None:
        super().__init__(name, STATS, options)


class DecayState(_Fold[float, float, Late]):
    """A sum per key whose terms halve every `half_life`, folded on the server."""

    def __init__(self, name: str, half_life: timedelta, **options: Unpack[StateOptions[Late]]) -> None:
        super().__init__(name, decaying(half_life), options)


class CustomAggregatingState(KeyedState[CustomFoldHandle[Term, Accumulator, T, Late], Entry[T]]):
    """One accumulator per key, folded by your functions. Adding needs a transaction."""

    def __init__(
        self,
        name: str,
        codec: Codec[Accumulator],
        aggregator: Aggregator[Term, Accumulator, T],
        **options: Unpack[StateOptions[Late]],
    ) -> None:
        self._stored, self._aggregator = ValueState(name, codec), aggregator
        self._shape = shape_of(lambda entry: aggregator.result(codec.decode(entry.value)))
        super().__init__(pb.StateDescriptor(name=name, value={}, codec=codec.name), self._shape, options)

    def bind(
        self, channel: Channel, key: bytes, address: bytes
    ) -> CustomFoldHandle[Term, Accumulator, T, Late]:
        return CustomFoldHandle(self._stored.bind(channel, key, address), key, self._shape, self._aggregator)


class CustomReducingState(CustomAggregatingState[T, T, T, Late]):
    """One value per key, folded by your function. Adding needs a transaction."""

    def __init__(
        self, name: str, codec: Codec[T], reduce: Callable[[T, T], T], **options: Unpack[StateOptions[Late]]
    ) -> None:
        def add(current: T | None, term: T) -> T:
            return term if current is None else reduce(current, term)

        super().__init__(name, codec, Aggregator(add, lambda current: current), **options)
