"""One state under one key. Each operation starts when it is called, and they run in that order."""

from asyncio import Future
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from typing import Generic, TypedDict, TypeVar, cast

from typing_extensions import Unpack

from ebbstore.arguments import positive, to_ms
from ebbstore.codecs import Codec
from ebbstore.errors import EbbError, invalid
from ebbstore.results import (
    Entry,
    MapEntry,
    Outcome,
    Page,
    Shape,
    as_of,
    read_nothing,
    read_outcome,
    read_touched,
)
from ebbstore.terms import encode_add
from ebbstore.v1.operation_pb2 import Operation, Put, Range, Result
from ebbstore.wire import CLEAR, GET, PEEK, Channel, LateFold, Unfinished

T = TypeVar("T")
K = TypeVar("K")
E = TypeVar("E")
R = TypeVar("R")
Term = TypeVar("Term")
Accumulator = TypeVar("Accumulator")
Late = TypeVar("Late")


class RangeOptions(TypedDict, total=False):
    reverse: bool
    limit: int | None
    """The most entries to give in all."""
    page_size: int | None
    """The most entries to fetch at a time. Default: as many as the server fits."""
    peek: bool
    """Renew and remove nothing."""


@dataclass(frozen=True)
class Aggregator(Generic[Term, Accumulator, T]):
    """Your own fold, as Flink's AggregateFunction. `add` gets None for a key's first term."""

    add: Callable[[Accumulator | None, Term], Accumulator]
    result: Callable[[Accumulator], T]


def _ttl_ms(ttl: timedelta | None) -> int | None:
    return None if ttl is None else to_ms(ttl, "ttl")


class Handle(Generic[T, E]):
    __slots__ = ("_address", "_channel", "_shape")

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, E]) -> None:
        self._channel = channel
        self._address = address
        self._shape = shape

    def _run(self, action: Operation, read: Callable[[Result], R]) -> Future[R]:
        return self._channel.run(self._address + action.SerializeToString(), read)

    def _add(self, add: bytes, ttl: timedelta | None) -> Future[T | None]:
        own_ttl = b"" if ttl is None else Operation(ttl_ms=_ttl_ms(ttl)).SerializeToString()
        return self._channel.run(self._address + own_ttl + add, self._shape.read_value)

    def _touch(self, map_key: bytes | None, ttl: timedelta | None) -> Future[bool]:
        return self._run(Operation(touch={"map_key": map_key}, ttl_ms=_ttl_ms(ttl)), read_touched)

    def _encode(self, codec: Codec[R], value: R) -> bytes:
        try:
            return codec.encode(value)
        except EbbError as error:
            self._channel.note_unstorable(error)
            raise


class WholeHandle(Handle[T, E]):
    """All of a state under the key, as opposed to a part of a map."""

    __slots__ = ()

    def clear(self) -> Future[None]:
        """Removes all that the state holds under the key and namespace."""
        return self._channel.run(self._address + CLEAR, read_nothing)


class SingleHandle(WholeHandle[T, Entry[T]]):
    __slots__ = ()

    def get(self, *, peek: bool = False) -> Future[T | None]:
        """None if absent. With `peek` it renews and removes nothing."""
        return self._channel.run(self._address + (PEEK + GET if peek else GET), self._shape.read_value)

    def get_entry(self, *, peek: bool = False) -> Future[Entry[T] | None]:
        """The value with its timestamp and deadline."""
        return self._run(Operation(get={}, peek=peek), self._shape.read_entry)


class RenewableHandle(SingleHandle[T]):
    __slots__ = ()

    def touch(self, *, ttl: timedelta | None = None) -> Future[bool]:
        """Renews the entry without reading it, and says whether it was live."""
        return self._touch(None, ttl)


class ValueHandle(RenewableHandle[T]):
    __slots__ = ("_codec",)

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, Entry[T]], codec: Codec[T]) -> None:
        # One is made for nearly every operation, so it spares the call of its base.
        self._channel, self._address, self._shape, self._codec = channel, address, shape, codec

    def put(
        self, value: T, *, ttl: timedelta | None = None, if_absent: bool = False, if_newer: bool = False
    ) -> Future[Outcome]:
        """`if_absent` leaves a live entry as it is; `if_newer` leaves one with a later event time."""
        encoded = self._encode(self._codec, value)
        if ttl is None and not if_absent and not if_newer:
            return self._channel.put(self._address, encoded)
        put = Put(value=encoded, if_absent=if_absent, if_newer=if_newer)
        return self._run(Operation(put=put, ttl_ms=_ttl_ms(ttl)), read_outcome)

    def expect(self, value: T) -> Future[None]:
        """Fails with EXPECTATION_FAILED unless the entry holds the value's bytes."""
        return self._run(Operation(expect={"value": self._encode(self._codec, value)}), read_nothing)

    def expect_absent(self) -> Future[None]:
        return self._run(Operation(expect={}), read_nothing)


class FoldHandle(RenewableHandle[T], Generic[Term, T, Late]):
    """A number or an accumulator that the server folds."""

    __slots__ = ("_is_integer",)

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, Entry[T]], is_integer: bool) -> None:
        # One is made for nearly every operation, so it spares the call of its base.
        self._channel, self._address, self._shape, self._is_integer = channel, address, shape, is_integer

    def add(self, term: Term, *, ttl: timedelta | None = None) -> Future[T | Late]:
        """Gives the new result. In event time it gives None if the write was late."""
        add = encode_add(self._channel, term, self._is_integer)
        if ttl is None and self._is_integer and type(term) is int:
            return self._channel.add_integer(self._address, add, term, self._shape.read_value)  # type: ignore[arg-type]
        return cast("Future[T | Late]", self._add(add, ttl))


class CustomFoldHandle(RenewableHandle[T], Generic[Term, Accumulator, T, Late]):
    """An accumulator that the client folds, by a read and a write that only a transaction keeps together."""

    __slots__ = ("_aggregator", "_key", "_stored")

    def __init__(
        self,
        stored: ValueHandle[Accumulator],
        key: bytes,
        shape: Shape[T, Entry[T]],
        aggregator: Aggregator[Term, Accumulator, T],
    ) -> None:
        super().__init__(stored._channel, stored._address, shape)
        self._stored = stored
        self._key = key
        self._aggregator = aggregator

    def add(self, term: Term, *, ttl: timedelta | None = None) -> Future[T | Late]:
        """Gives the new result. In event time it gives None if the write was late."""
        # The fold runs later, but a bad argument raises now, and the caller may go on to change the term.
        _ttl_ms(ttl)
        try:
            copied = deepcopy(term)
        except Exception as cause:
            raise invalid(f"The term cannot be copied: {cause}. Pass plain data.") from cause

        async def read_and_write() -> T:
            accumulator = self._aggregator.add(await self._stored.get(peek=True), copied)
            if await self._stored.put(accumulator, ttl=ttl) == "late":
                raise LateFold(self._address)
            return self._aggregator.result(accumulator)

        folding = self._channel.fold(self._key, read_and_write)
        if folding is None:
            raise invalid("This state folds in the client, so add to it in a worker or directly on an owner.")
        return cast("Future[T | Late]", folding)

    def get(self, *, peek: bool = False) -> Future[T | None]:
        return self._after_folds(lambda: SingleHandle.get(self, peek=peek))

    def get_entry(self, *, peek: bool = False) -> Future[Entry[T] | None]:
        return self._after_folds(lambda: SingleHandle.get_entry(self, peek=peek))

    def touch(self, *, ttl: timedelta | None = None) -> Future[bool]:
        _ttl_ms(ttl)
        return self._after_folds(lambda: self._stored.touch(ttl=ttl))

    def clear(self) -> Future[None]:
        return self._after_folds(self._stored.clear)

    def _after_folds(self, start: Callable[[], Future[R]]) -> Future[R]:
        work: Callable[[], Awaitable[R]] = start
        return (self._channel.is_folding(self._key) and self._channel.fold(self._key, work)) or start()


class RangeHandle(Handle[T, E]):
    """A list, a map, or a part of a map."""

    __slots__ = ("_bounds",)

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, E], bounds: bytes = b"") -> None:
        super().__init__(channel, address, shape)
        self._bounds = bounds

    def values(self, **options: Unpack[RangeOptions]) -> Future[list[T]]:
        """All the values in order, however many pages they take."""
        return self._collect(self._shape.read_values, options)

    def entries(self, **options: Unpack[RangeOptions]) -> Future[list[E]]:
        """The same, each with its timestamp and deadline."""
        return self._collect(self._shape.read_entries, options)

    def iterate(self, **options: Unpack[RangeOptions]) -> AsyncIterator[E]:
        """The entries in order, holding one page at a time."""
        return self._channel.iterate(self._page_through(options))

    def page(self, token: bytes | None = None, **options: Unpack[RangeOptions]) -> Future[Page[E]]:
        """One page, for callers that keep the token themselves."""

        def read(result: Result) -> Page[E]:
            return Page(self._shape.read_entries(result), result.page.next_page_token or None, as_of(result))

        return self._channel.run(self._range(token, **options), read)

    def count(self) -> Future[int]:
        """How many entries are live. Counting renews nothing."""
        total = 0

        def request(token: bytes) -> bytes:
            counting = Operation(range=Range(count_only=True, page_token=token))
            return self._address + self._within_bounds(counting)

        def read(result: Result) -> int:
            nonlocal total
            total += result.page.count
            if result.page.next_page_token:
                raise Unfinished(request(result.page.next_page_token))
            return total

        return self._channel.run(request(b""), read)

    def during(self, start_ms: int | None = None, end_ms: int | None = None) -> "RangeHandle[T, E]":
        """The entries with `start_ms <= timestamp_ms < end_ms`. The others are not renewed."""
        bounds = Range(from_time_ms=start_ms, to_time_ms=end_ms).SerializeToString()
        return RangeHandle(self._channel, self._address, self._shape, self._bounds + bounds)

    async def _page_through(self, options: RangeOptions) -> AsyncIterator[E]:
        token = None
        while (limit := options.get("limit")) != 0:
            page = await self.page(token, **options)
            for entry in page.entries:
                yield entry
            if (token := page.next_page_token) is None:
                return
            options["limit"] = limit and limit - len(page.entries)

    def _collect(self, read_page: Callable[[Result], list[R]], options: RangeOptions) -> Future[list[R]]:
        items: list[R] = []
        limit = options.get("limit")

        def read(result: Result) -> list[R]:
            items.extend(read_page(result))
            if not result.page.next_page_token or len(items) == limit:
                return items
            # Each page asks only for what is still wanted, since a read can renew what it returns.
            options["limit"] = limit and limit - len(items)
            raise Unfinished(self._range(result.page.next_page_token, **options))

        return self._channel.run(self._range(None, **options), read)

    def _range(
        self,
        token: bytes | None,
        reverse: bool = False,
        limit: int | None = None,
        page_size: int | None = None,
        peek: bool = False,
    ) -> bytes:
        sizes = [positive(size, "The limit or page size") for size in (limit, page_size) if size is not None]
        wanted = Range(reverse=reverse, limit=min(sizes, default=0), page_token=token)
        return self._address + self._within_bounds(Operation(range=wanted, peek=peek))

    def _within_bounds(self, operation: Operation) -> bytes:
        operation.range.MergeFromString(self._bounds)
        return operation.SerializeToString()


class CollectionHandle(RangeHandle[T, E], WholeHandle[T, E]):
    __slots__ = ()

    def touch_all(self) -> Future[bool]:
        """Renews a list or a map that expires whole, and says whether it was live."""
        return self._touch(None, None)


class ListHandle(CollectionHandle[T, Entry[T]]):
    __slots__ = ("_codec",)

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, Entry[T]], codec: Codec[T]) -> None:
        super().__init__(channel, address, shape)
        self._codec = codec

    def append(self, value: T, *, ttl: timedelta | None = None) -> Future[Outcome]:
        return self.extend([value], ttl=ttl)

    def extend(self, values: Iterable[T], *, ttl: timedelta | None = None) -> Future[Outcome]:
        encoded = [self._encode(self._codec, value) for value in values]
        return self._run(Operation(append={"values": encoded}, ttl_ms=_ttl_ms(ttl)), read_outcome)

    def replace(self, values: Iterable[T], *, ttl: timedelta | None = None) -> Future[Outcome]:
        encoded = [self._encode(self._codec, value) for value in values]
        return self._run(Operation(replace={"values": encoded}, ttl_ms=_ttl_ms(ttl)), read_outcome)


class AnyMapHandle(CollectionHandle[T, MapEntry[K, T]], Generic[K, T]):
    """What a map of values and a map of counters have in common."""

    __slots__ = ("_keys",)
    _keys: Codec[K]

    def get(self, map_key: K, *, peek: bool = False) -> Future[T | None]:
        return self._run(
            Operation(get={"map_key": self._encode(self._keys, map_key)}, peek=peek), self._shape.read_value
        )

    def get_entry(self, map_key: K, *, peek: bool = False) -> Future[MapEntry[K, T] | None]:
        """The value with its timestamp and deadline."""
        return self._run(
            Operation(get={"map_key": self._encode(self._keys, map_key)}, peek=peek), self._shape.read_entry
        )

    def touch(self, map_key: K, *, ttl: timedelta | None = None) -> Future[bool]:
        """Renews the entry without reading it, and says whether it was live."""
        return self._touch(self._encode(self._keys, map_key), ttl)

    def remove(self, map_key: K) -> Future[None]:
        return self._run(Operation(remove={"map_key": self._encode(self._keys, map_key)}), read_nothing)

    def between(self, start: K | None = None, stop: K | None = None) -> RangeHandle[T, MapEntry[K, T]]:
        """The entries with `start <= map key < stop`, by their encoded bytes. The codec must keep order."""
        if not self._keys.ordered and (start is not None or stop is not None):
            raise invalid(
                f"The key codec {self._keys.name!r} keeps no order, so a range would miss entries. "
                "Use INT64, TIMESTAMP, STRING or BYTES for the map's keys."
            )
        lower, upper = (None if bound is None else self._encode(self._keys, bound) for bound in (start, stop))
        bounds = Range(from_map_key=lower, to_map_key=upper).SerializeToString()
        return RangeHandle(self._channel, self._address, self._shape, bounds)


class MapHandle(AnyMapHandle[K, T]):
    __slots__ = ("_codec",)

    def __init__(
        self,
        channel: Channel,
        address: bytes,
        shape: Shape[T, MapEntry[K, T]],
        keys: Codec[K],
        codec: Codec[T],
    ) -> None:
        super().__init__(channel, address, shape)
        self._keys = keys
        self._codec = codec

    def put(
        self,
        map_key: K,
        value: T,
        *,
        ttl: timedelta | None = None,
        if_absent: bool = False,
        if_newer: bool = False,
    ) -> Future[Outcome]:
        """`if_absent` leaves a live entry as it is; `if_newer` leaves one with a later event time."""
        put = Put(
            value=self._encode(self._codec, value),
            map_key=self._encode(self._keys, map_key),
            if_absent=if_absent,
            if_newer=if_newer,
        )
        return self._run(Operation(put=put, ttl_ms=_ttl_ms(ttl)), read_outcome)

    def expect(self, map_key: K, value: T) -> Future[None]:
        """Fails with EXPECTATION_FAILED unless the entry holds the value's bytes."""
        expect = {"map_key": self._encode(self._keys, map_key), "value": self._encode(self._codec, value)}
        return self._run(Operation(expect=expect), read_nothing)

    def expect_absent(self, map_key: K) -> Future[None]:
        return self._run(Operation(expect={"map_key": self._encode(self._keys, map_key)}), read_nothing)


class CounterMapHandle(AnyMapHandle[K, T], Generic[K, T, Late]):
    __slots__ = ("_is_integer",)

    def __init__(
        self,
        channel: Channel,
        address: bytes,
        shape: Shape[T, MapEntry[K, T]],
        keys: Codec[K],
        is_integer: bool,
    ) -> None:
        super().__init__(channel, address, shape)
        self._keys, self._is_integer = keys, is_integer

    def add(self, map_key: K, term: T, *, ttl: timedelta | None = None) -> Future[T | Late]:
        """Gives the entry's new number. In event time it gives None if the write was late."""
        add = encode_add(self._channel, term, self._is_integer, self._encode(self._keys, map_key))
        return cast("Future[T | Late]", self._add(add, ttl))
