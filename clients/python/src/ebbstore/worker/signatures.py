"""The types of handlers.

A plain handler gets the same context object as an async one, and its operations then return values. Only
a type checker needs separate classes for that. They use the handles of the blocking client.
"""

from asyncio import Future
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Generic, Protocol, TypeAlias, TypeVar, overload

from ebbstore.descriptors import EVENT_TIME, TimeDomain
from ebbstore.handles import (
    CounterMapHandle,
    CustomFoldHandle,
    FoldHandle,
    ListHandle,
    MapHandle,
    ValueHandle,
)
from ebbstore.results import Erased, Outcome
from ebbstore.states import OperatorState, State
from ebbstore.window_handles import RollingHandle, WindowedFoldHandle, WindowedListHandle
from ebbstore.worker.context import BroadcastContext, Context, Emitter, KeyedContext

K = TypeVar("K")
T = TypeVar("T")
Term = TypeVar("Term")
Late = TypeVar("Late")
Accumulator = TypeVar("Accumulator")
Returned = TypeVar("Returned")
Out = TypeVar("Out")
Out_contra = TypeVar("Out_contra", contravariant=True)

if TYPE_CHECKING:
    from ebbstore.blocking import generated as blocking

    class _Fold(blocking.RenewableHandle[T], Generic[Term, T, Late]):
        def add(self, term: Term, *, ttl: timedelta | None = None) -> Future[T | Late]:
            """Does not wait. The future's `result()` does, and gives the new result."""

    class _Counters(blocking.AnyMapHandle[K, T], Generic[K, T, Late]):
        def add(self, map_key: K, term: T, *, ttl: timedelta | None = None) -> Future[T | Late]:
            """Does not wait. The future's `result()` does, and gives the entry's new number."""

    class _WindowFold(blocking.SingleHandle[T], Generic[Term, T, Returned]):
        def add(self, term: Term) -> Future[Returned]:
            """Does not wait. The future's `result()` does."""

    class BlockingContext(KeyedContext[Out_contra]):
        """The context of a plain handler. Reads return their values, and need no `await`."""

        @overload
        def __getitem__(self, state: State[ValueHandle[T], object]) -> blocking.ValueHandle[T]: ...
        @overload
        def __getitem__(self, state: State[ListHandle[T], object]) -> blocking.ListHandle[T]: ...
        @overload
        def __getitem__(self, state: State[MapHandle[K, T], object]) -> blocking.MapHandle[K, T]: ...
        @overload
        def __getitem__(
            self,
            state: State[FoldHandle[Term, T, Late] | CustomFoldHandle[Term, Accumulator, T, Late], object],
        ) -> _Fold[Term, T, Late]: ...
        @overload
        def __getitem__(
            self, state: State[CounterMapHandle[K, T, Late], object]
        ) -> _Counters[K, T, Late]: ...
        @overload
        def __getitem__(
            self, state: State[WindowedFoldHandle[Term, T], object]
        ) -> _WindowFold[Term, T, Outcome]: ...
        @overload
        def __getitem__(
            self, state: State[RollingHandle[Term, T, Late], object]
        ) -> _WindowFold[Term, T, T | Late]: ...
        @overload
        def __getitem__(
            self, state: State[WindowedListHandle[T], object]
        ) -> blocking.WindowedListHandle[T]: ...
        def __getitem__(self, state: State[object, object]) -> object: ...
        def set_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> None: ...
        def delete_timer(self, time_ms: int, time: TimeDomain[object] = EVENT_TIME) -> None: ...
        def erase(self) -> Erased: ...

    class BlockingBroadcastContext(Emitter[Out_contra]):
        """The context of a plain handler of a broadcast input."""

        time_ms: int | None
        watermark_ms: int | None

        @overload
        def __getitem__(self, state: OperatorState[ListHandle[T], object]) -> blocking.ListHandle[T]: ...
        @overload
        def __getitem__(self, state: OperatorState[MapHandle[K, T], object]) -> blocking.MapHandle[K, T]: ...
        def __getitem__(self, state: OperatorState[object, object]) -> object: ...

else:
    BlockingContext, BlockingBroadcastContext = Context, BroadcastContext

Plain = TypeVar("Plain")
Async = TypeVar("Async")


class Decorator(Protocol[T, Plain, Async]):
    @overload
    def __call__(self, handler: Callable[[T, Plain], None], /) -> Callable[[T, Plain], None]: ...
    @overload
    def __call__(self, handler: Callable[[T, Async], Returned], /) -> Callable[[T, Async], Returned]: ...


KeyedHandler: TypeAlias = Callable[[T, BlockingContext[Out]], None] | Callable[[T, Context[Out]], object]
KeyedDecorator: TypeAlias = Decorator[T, BlockingContext[Out], Context[Out]]
BroadcastDecorator: TypeAlias = Decorator[T, BlockingBroadcastContext[Out], BroadcastContext[Out]]
