"""One call of a handler, and the channel of its state handles."""

from asyncio import Future
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from ebbstore.errors import closed
from ebbstore.results import Shape
from ebbstore.transport.own_stream import OwnStream
from ebbstore.wire import Reader
from ebbstore.worker.origin import Origin, id_of
from ebbstore.worker.outbox import Outbox
from ebbstore.worker.progress import Progress
from ebbstore.worker.recent_puts import RecentPuts

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Shared:
    """What all the invocations of one claim share."""

    stream: OwnStream
    outbox: Outbox
    progress: Progress
    has_timer_handler: bool
    recallable: set[str]
    erased_keys: set[bytes]
    """Since the last poll, whose other events for these keys are void."""
    on_operation_failed: Callable[[BaseException, Origin], None]


class Invocation:
    __slots__ = (
        "_order",
        "_output_count",
        "is_over",
        "key",
        "origin",
        "passed_ms",
        "passed_timers",
        "puts",
        "shared",
        "unfinished",
        "watermark_ms",
    )

    is_shared = False

    def __init__(self, shared: Shared, order: int, origin: Origin, key: bytes | None, passed_ms: int) -> None:
        self.shared = shared
        self.origin = origin
        self.key = key
        self.passed_ms = passed_ms
        """Event time has passed this, as far as this key is concerned."""
        self.watermark_ms = shared.progress.watermark_ms
        self.passed_timers: dict[tuple[int, bytes], None] = {}
        """The times and namespaces of the timers that fire straight after the handler."""
        self.unfinished: list[Awaitable[object]] = []
        """What takes several operations, and so must be over before the key's next handler starts."""
        self.puts: RecentPuts | None = None
        """Handed down the key's lane, which no commit interrupts."""
        self.is_over = False
        self._order = order
        self._output_count = 0

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if self.is_over:
            raise _misuse()
        known = self.puts and self.puts.see(operation)
        # Only the store knows an entry's timestamp, so memory serves no reader but that of the value.
        if known and getattr(read, "__func__", None) is Shape.read_value:
            with suppress(Exception):
                value = read(known)
                recalled: Future[T] = Future(loop=self.shared.stream.loop)
                recalled.set_result(value)
                return recalled
        return self.shared.stream.run(operation, read, self)

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T]:
        if self.is_over:
            raise _misuse()
        folding = self.shared.stream.fold(key, work, self)
        self.unfinished.append(folding)
        return folding

    def is_folding(self, key: bytes, /) -> bool:
        return self.shared.stream.is_folding(key)

    def emit(self, value: object) -> None:
        if self.is_over:
            raise _misuse()
        self.shared.outbox.add(self._order, f"{id_of(self.origin)}#{self._output_count}", self.key, value)
        self._output_count += 1

    def on_failure(self, error: BaseException) -> None:
        self.shared.on_operation_failed(error, self.origin)


def _misuse() -> Exception:
    return closed("A context was used after its handler returned. Await what the handler starts.")
