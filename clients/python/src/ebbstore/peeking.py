"""The channel of a store that was opened read-only."""

from asyncio import Future
from collections.abc import Awaitable, Callable
from typing import TypeVar

from typing_extensions import Never

from ebbstore.errors import EbbError, invalid
from ebbstore.v1.operation_pb2 import Operation, Result
from ebbstore.wire import PEEK, BulkChannel, Reader, Unfinished

T = TypeVar("T")


class Peeking(BulkChannel):
    """Turns gets and ranges into peeks, and refuses all else."""

    is_shared = True

    def __init__(self, channel: BulkChannel) -> None:
        self._channel = channel

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]:
        def read_and_keep_peeking(result: Result) -> T:
            try:
                return read(result)
            except Unfinished as rest:
                raise Unfinished(_as_peek(rest.operation)) from None

        return self._channel.run(_as_peek(operation), read_and_keep_peeking)

    def run_many(self, operations: list[bytes], read: Reader[T], /) -> Future[list[T]]:
        return self._channel.run_many(list(map(_as_peek, operations)), read)

    def fold(self, key: bytes, work: Callable[[], Awaitable[object]], /) -> Never:
        raise _refusal("add")

    def is_folding(self, key: bytes, /) -> bool:
        return False


def _as_peek(operation: bytes) -> bytes:
    action = Operation.FromString(operation).WhichOneof("action")
    if action not in ("get", "range"):
        raise _refusal(action)
    return operation + PEEK


def _refusal(action: str | None) -> EbbError:
    return invalid(f"The store was opened read-only, so it takes gets and ranges, and no {action}.")
