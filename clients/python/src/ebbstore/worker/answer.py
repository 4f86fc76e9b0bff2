"""The future of a handler's operation."""

import contextvars
from asyncio import Future
from collections.abc import Callable
from typing import TypeVar

from typing_extensions import Self

from ebbstore.tasks import mark_seen
from ebbstore.wire import Reader

T = TypeVar("T")


class LazyAnswer(Future[T]):
    """The server is asked for the result only once somebody waits for it, so most adds get no answer."""

    read: Reader[T]
    ask: "Callable[[LazyAnswer[T]], None] | None" = None
    """Unset once the server has been asked."""

    def add_done_callback(
        self, fn: Callable[[Self], object], /, *, context: contextvars.Context | None = None
    ) -> None:
        """This is how `await`, `gather` and `wait` wait."""
        self.demand()
        super().add_done_callback(fn, context=context)

    def result(self) -> T:
        self.demand()
        return super().result()

    def demand(self) -> None:
        if self.ask:
            self.ask(self)

    def refuse(self, error: Exception) -> None:
        if not self.done():
            self.set_exception(error)
            mark_seen(self)
