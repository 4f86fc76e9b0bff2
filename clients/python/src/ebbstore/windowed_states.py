"""Declarations of state with windows, and of rolling aggregates. None of them has a TTL."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Generic, TypeVar

from typing_extensions import TypedDict, Unpack

from ebbstore.codecs import Codec
from ebbstore.descriptors import EVENT_TIME, Late, StateOptions, TimeDomain
from ebbstore.folds import STATS, Number, Reducer, ServerFold, reducing
from ebbstore.results import Entry, Stats, shape_of
from ebbstore.states import KeyedState, decoder_of
from ebbstore.v1 import operation_pb2
from ebbstore.v1 import state_descriptor_pb2 as pb
from ebbstore.window_handles import RollingHandle, WindowedFoldHandle, WindowedListHandle
from ebbstore.windows import Windows, describe_rolling, describe_windows
from ebbstore.wire import Channel

T = TypeVar("T")
Term = TypeVar("Term")
H_co = TypeVar("H_co", covariant=True)
E_co = TypeVar("E_co", covariant=True)
Content_co = TypeVar("Content_co", covariant=True)


class WindowedState(KeyedState[H_co, E_co], Generic[H_co, E_co, Content_co]):
    """State whose windows close, each with an event that holds a `Content_co`."""

    content_of: Callable[[Sequence[operation_pb2.Entry]], Content_co]


class _WindowedFold(WindowedState[WindowedFoldHandle[Term, T], Entry[T], T]):
    def __init__(self, name: str, fold: ServerFold[T], windows: Windows, time: TimeDomain[object]) -> None:
        self._shape, self._is_integer = shape_of(fold.value_of), fold.is_integer
        self.content_of = lambda entries: fold.value_of(entries[0])
        super().__init__(fold.kind_of(name, describe_windows(windows)), self._shape, {"time": time})

    def bind(self, channel: Channel, key: bytes, address: bytes) -> WindowedFoldHandle[Term, T]:
        address = self.prefixes[channel.is_shared] + address
        return WindowedFoldHandle(channel, address, self._shape, self._is_integer)


class WindowedReducingState(_WindowedFold[Number, Number]):
    """One number per key and window. To count, add 1 to a sum."""

    def __init__(
        self,
        name: str,
        reducer: Reducer,
        number: type[Number],
        windows: Windows,
        *,
        time: TimeDomain[object] = EVENT_TIME,
    ) -> None:
        super().__init__(name, reducing(reducer, number), windows, time)


class WindowedStatsState(_WindowedFold[float, Stats]):
    """Count, sum, minimum, maximum, mean and variance per key and window."""

    def __init__(self, name: str, windows: Windows, *, time: TimeDomain[object] = EVENT_TIME) -> None:
        super().__init__(name, STATS, windows, time)


class WindowedListState(WindowedState[WindowedListHandle[T], Entry[T], list[T]]):
    """Values per key and window, in time order."""

    def __init__(
        self, name: str, codec: Codec[T], windows: Windows, *, time: TimeDomain[object] = EVENT_TIME
    ) -> None:
        self._shape, self._codec = shape_of(decoder_of(codec)), codec
        self.content_of = lambda entries: list(map(self._shape.value_of, entries))
        kind = pb.StateDescriptor(name=name, list={}, codec=codec.name, window=describe_windows(windows))
        super().__init__(kind, self._shape, {"time": time})

    def bind(self, channel: Channel, key: bytes, address: bytes) -> WindowedListHandle[T]:
        address = self.prefixes[channel.is_shared] + address
        return WindowedListHandle(channel, address, self._shape, self._codec)


class RollingOptions(TypedDict, Generic[Late], total=False):
    offset: timedelta
    """Steps start this long after a multiple of `every`."""
    time: TimeDomain[Late]
    """Default: PROCESSING_TIME."""


class _Rolling(KeyedState[RollingHandle[Term, T, Late], Entry[T]]):
    def __init__(
        self,
        name: str,
        fold: ServerFold[T],
        last: timedelta,
        every: timedelta,
        options: RollingOptions[Late],
    ) -> None:
        if unknown := options.keys() - RollingOptions.__optional_keys__:
            raise TypeError(f"A rolling aggregate has no option {min(unknown)!r}.")
        self._shape, self._is_integer = shape_of(fold.value_of), fold.is_integer
        window = describe_rolling(last, every, options.get("offset", timedelta(0)))
        clock: StateOptions[Late] = {"time": options["time"]} if "time" in options else {}
        super().__init__(fold.kind_of(name, window), self._shape, clock)

    def bind(self, channel: Channel, key: bytes, address: bytes) -> RollingHandle[Term, T, Late]:
        address = self.prefixes[channel.is_shared] + address
        return RollingHandle(channel, address, self._shape, self._is_integer)


class RollingReducingState(_Rolling[Number, Number, Late]):
    """One number per key over the `last` span of time, which moves in steps of `every`."""

    def __init__(
        self,
        name: str,
        reducer: Reducer,
        number: type[Number],
        *,
        last: timedelta,
        every: timedelta,
        **options: Unpack[RollingOptions[Late]],
    ) -> None:
        super().__init__(name, reducing(reducer, number), last, every, options)


class RollingStatsState(_Rolling[float, Stats, Late]):
    """Stats per key over the `last` span of time, which moves in steps of `every`."""

    def __init__(
        self, name: str, *, last: timedelta, every: timedelta, **options: Unpack[RollingOptions[Late]]
    ) -> None:
        super().__init__(name, STATS, last, every, options)
