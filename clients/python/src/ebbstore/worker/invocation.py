"""One call of a handler, and the channel of its state handles."""

from asyncio import Future
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from ebbstore.errors import closed
from ebbstore.transport.own_stream import OwnStream
from ebbstore.wire import Reader
from ebbstore.worker.origin import Origin, id_of
from ebbstore.worker.outbox import Outbox
from ebbstore.worker.progress import Progress

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Shared:
    """What all the invocations of one claim share."""

    stream: OwnStream
    outbox: Outbox
    progress: Progress
    has_timer_handler: bool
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
        "shared",
        "unfinished",
        "watermark_ms",
    )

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
        self.is_over = False
        self._order = order
        self._output_count = 0

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        if self.is_over:
            raise _misuse()
        return self.shared.stream.run(operation, read, self)

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T]:
        if self.is_over:
            raise _misuse()
        folding = self.shared.stream.fold(key, work)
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
