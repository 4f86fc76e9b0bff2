"""One state with windows under one key. It takes no put, replace, touch or TTL."""

from asyncio import Future
from collections.abc import Iterable
from typing import Generic, TypeVar, cast

from ebbstore.codecs import Codec
from ebbstore.handles import RangeHandle, SingleHandle, WholeHandle
from ebbstore.results import Entry, Outcome, Shape, read_outcome
from ebbstore.terms import encode_add
from ebbstore.v1.operation_pb2 import Operation
from ebbstore.wire import Channel

T = TypeVar("T")
Term = TypeVar("Term")
Late = TypeVar("Late")


class NumberHandle(SingleHandle[T]):
    __slots__ = ("_is_integer",)

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, Entry[T]], is_integer: bool) -> None:
        # One is made for nearly every record, so it spares the call of its base.
        self._channel, self._address, self._shape, self._is_integer = channel, address, shape, is_integer


class WindowedFoldHandle(NumberHandle[T], Generic[Term, T]):
    """`get` reads the first window to end among those that hold the operation's time."""

    __slots__ = ()

    def add(self, term: Term) -> Future[Outcome]:
        """Gives "late" if no window takes it. The aggregate comes when the window closes."""
        return self._channel.add_to_window(self._address, encode_add(self._channel, term, self._is_integer))


class RollingHandle(NumberHandle[T], Generic[Term, T, Late]):
    """`get` reads the aggregate of the span that ends with the operation's step."""

    __slots__ = ()

    def add(self, term: Term) -> Future[T | Late]:
        """Gives the aggregate with this term in it. In event time it gives None if the write was late."""
        add = self._address + encode_add(self._channel, term, self._is_integer)
        return cast("Future[T | Late]", self._channel.run(add, self._shape.read_value))


class WindowedListHandle(RangeHandle[T, Entry[T]], WholeHandle[T, Entry[T]]):
    """Ranges give the elements of the windows that are not gone, in time order."""

    __slots__ = ("_codec",)

    def __init__(self, channel: Channel, address: bytes, shape: Shape[T, Entry[T]], codec: Codec[T]) -> None:
        super().__init__(channel, address, shape)
        self._codec = codec

    def append(self, value: T) -> Future[Outcome]:
        """Gives "late" if no window takes it."""
        return self.extend([value])

    def extend(self, values: Iterable[T]) -> Future[Outcome]:
        encoded = [self._encode(self._codec, value) for value in values]
        return self._run(Operation(append={"values": encoded}), read_outcome)
