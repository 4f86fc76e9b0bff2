"""Writes that failed or were dropped as late, and whose futures nobody has looked at."""

import asyncio
from asyncio import Future
from collections.abc import Callable, Generator
from functools import partial
from typing import TypeVar
from weakref import ref

from ebbstore.errors import EbbError, error_of
from ebbstore.v1.operation_pb2 import Operation

T = TypeVar("T")


class Answer(Future[T]):
    """A future whose caller may have to be told of a write that went wrong."""

    __slots__ = ("on_seen",)
    on_seen: Callable[[], object]


class _Watched(Answer[T]):
    """Tells when its caller takes the result. Only an answer that went wrong becomes one, as it is slower."""

    __slots__ = ()

    def __await__(self) -> Generator[object, None, T]:
        # A task that has to wait calls `result` when it wakes. One that need not wait does not.
        if not self.cancelled():
            self.on_seen()
        return Future.__await__(self)

    def result(self) -> T:
        if not self.cancelled():
            self.on_seen()
        return Future.result(self)

    def exception(self) -> BaseException | None:
        if not self.cancelled():
            self.on_seen()
        return Future.exception(self)


def late_write(operation: bytes) -> EbbError:
    write = Operation.FromString(operation)
    message = (
        f"The write to state {write.state!r} at event time {write.event_time_ms} was late, "
        "so it was dropped. Take a write's result to handle that yourself."
    )
    return error_of("FAILED_PRECONDITION", "LATE_WRITE", message, {"state": write.state})


def summary(first: EbbError, count: int, fate_of_others: str) -> EbbError:
    subject = "a write" if count == 1 else f"{count} writes"
    message = f"Nobody took the result of {subject} that went wrong. {fate_of_others} First: {first.message}"
    metadata = {**first.metadata, "unseen_writes": str(count)}
    return type(first)(first.code, first.reason, message, metadata, first.outcome_unknown)


class UnseenWrites:
    """Holds futures weakly, and only counts those that are gone, so it does not grow if nobody ever asks."""

    def __init__(self, on_abandoned: Callable[[EbbError], None] | None = None) -> None:
        self._on_abandoned = on_abandoned
        self._held: dict[object, EbbError] = {}
        self._first_abandoned: EbbError | None = None
        self._abandoned_count = 0

    def add(self, answer: Answer[T], error: EbbError) -> None:
        reference = ref(answer, self._abandon)
        self._held[reference] = error
        answer.on_seen = partial(self._held.pop, reference, None)
        answer.__class__ = _Watched

    async def report(self, fate_of_others: str) -> None:
        """Raises one error for all that are unseen, and forgets them."""
        if self._held:
            # Callbacks that are due, such as those of `gather`, may be about to look.
            await asyncio.sleep(0)
        first = self._first_abandoned or next(iter(self._held.copy().values()), None)
        count = self._abandoned_count + len(self._held)
        self.clear()
        if first:
            raise summary(first, count, fate_of_others)

    def clear(self) -> None:
        self._held.clear()
        self._first_abandoned, self._abandoned_count = None, 0

    def _abandon(self, reference: object) -> None:
        if error := self._held.pop(reference, None):
            self._first_abandoned = self._first_abandoned or error
            self._abandoned_count += 1
            if self._on_abandoned:
                self._on_abandoned(error)
