"""Holds back the operations of a batch or a pipeline until its block ends."""

import asyncio
from asyncio import Future
from collections.abc import Callable, Generator
from contextvars import Context
from typing import TypeVar

from typing_extensions import Self

from ebbstore.collector import Collector
from ebbstore.errors import EbbError, closed, invalid
from ebbstore.loop_thread import is_bridged
from ebbstore.tasks import mark_seen
from ebbstore.transport.operation_stream import Step, future_of, steps_of
from ebbstore.unseen import Answer
from ebbstore.wire import Reader, WithoutFolds

T = TypeVar("T")


class _Deferred(Answer[T]):
    """Waiting for it inside the block would never end."""

    __slots__ = ()

    def __await__(self) -> Generator[object, None, T]:
        self._check_done()
        return super().__await__()

    def add_done_callback(self, fn: Callable[[Self], object], /, *, context: Context | None = None) -> None:
        """This is how `gather` and `wait` wait."""
        self._check_done()
        super().add_done_callback(fn, context=context)

    def _check_done(self) -> None:
        if not self.done():
            raise invalid("A batch or a pipeline runs when its block ends. Take its results after that.")


class Gathering(WithoutFolds):
    def __init__(self, loop: asyncio.AbstractEventLoop, is_shared: bool) -> None:
        self.is_shared = is_shared
        self._loop = loop
        self._is_open = False
        self._steps: list[Step] = []
        self._collectors: list[Collector[object]] = []

    def open(self) -> None:
        self._is_open = True

    def open_for_blocking(self) -> None:
        """For `ebbstore.blocking`, whose event loop runs on another thread."""
        if not is_bridged(self._loop):
            raise invalid("Use `async with` on a batch or a pipeline of the asyncio client.")
        self.open()

    def close(self) -> tuple[list[Step], list[Collector[object]]]:
        """Hands over what was gathered."""
        gathered = self._steps, self._collectors
        self._is_open, self._steps, self._collectors = False, [], []
        return gathered

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if not self._is_open:
            raise _outside_block()
        future: Future[T] = _Deferred(loop=self._loop)
        self._steps.append((operation, future, read))  # type: ignore[arg-type]
        return future

    def run_many(self, operations: list[bytes], read: Reader[T], /) -> Future[list[T]]:
        if not self._is_open:
            raise _outside_block()
        collector = Collector[object](_Deferred(loop=self._loop), operations)
        if operations:
            self._steps.extend(steps_of(collector, read))
            self._collectors.append(collector)
        else:
            collector.answer.set_result([])
        return collector.answer  # type: ignore[return-value]


def fail_unanswered(steps: list[Step], failure: EbbError) -> None:
    """The end of the block reports the failure, so the futures need not be looked at."""
    for step in steps:
        future = future_of(step)
        if not future.done():
            future.set_exception(failure)
            mark_seen(future)


def _outside_block() -> EbbError:
    return closed("A batch or a pipeline takes operations only inside its block.")
