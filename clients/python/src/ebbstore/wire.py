"""An operation is bytes from the start: an address, then an action. Protobuf merges what is joined.

The commonest parts are written by hand, which is several times as fast as building a message.
"""

from asyncio import Future
from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol, TypeAlias, TypeVar

from ebbstore.v1.operation_pb2 import Operation, Result

T = TypeVar("T")

Reader: TypeAlias = Callable[[Result], T]


class Channel(Protocol):
    """What operations go through: a stream, a batch, or a handler's share of a transaction."""

    is_shared: bool
    """Others can change the store's states meanwhile, so each operation must say what it expects."""

    def run(self, operation: bytes, read: Reader[T], /) -> Future[T]: ...

    def fold(self, key: bytes, work: Callable[[], Awaitable[T]], /) -> Future[T] | None:
        """Runs a read and a write after the key's earlier ones. None outside an owner's transaction."""

    def is_folding(self, key: bytes, /) -> bool: ...


class WithoutFolds:
    """For a channel that cannot keep a read and a write together."""

    def fold(self, key: bytes, work: Callable[[], Awaitable[object]], /) -> None:
        return None

    def is_folding(self, key: bytes, /) -> bool:
        return False


class Unfinished(Exception):  # noqa: N818
    """Raised by a reader that needs another operation, whose result it then gets too."""

    def __init__(self, operation: bytes) -> None:
        self.operation = operation


class LateFold(Exception):  # noqa: N818
    """Raised by a custom fold whose write was late. Its future then gives None."""

    def __init__(self, address: bytes) -> None:
        self.address = address


class _Varints(dict[int, bytes]):
    def __missing__(self, number: int) -> bytes:
        encoded = bytes([number]) if number < 128 else bytes([number & 127 | 128]) + self[number >> 7]
        if number < 4096:
            self[number] = encoded
        return encoded


VARINT = _Varints()
GET = Operation(get={}).SerializeToString()
PEEK = Operation(peek=True).SerializeToString()
COUNT_ONE = Operation(range={"count_only": True, "limit": 1}).SerializeToString()
CLEAR = Operation(clear={}).SerializeToString()
COMMIT = Operation(commit={}).SerializeToString()
ROLLBACK = Operation(rollback={}).SerializeToString()
ERASE_KEY = Operation(erase_key={}).SerializeToString()


def address_of(key: bytes, namespace: bytes, event_time_ms: int | None) -> bytes:
    if event_time_ms is None and not namespace:
        return b"\x12" + VARINT[len(key)] + key
    return Operation(key=key, namespace=namespace, event_time_ms=event_time_ms).SerializeToString()


def plain_put(value: bytes) -> bytes:
    size = VARINT[len(value)]
    return b"".join((b"\x42", VARINT[1 + len(size) + len(value)], b"\x0a", size, value))


def request_of(header: bytes, operations: Iterable[bytes]) -> bytes:
    """Execute, Pipeline and Own all have their operations in field 2."""
    return b"\x12".join([header, *[VARINT[len(operation)] + operation for operation in operations]])


def is_write(operation: bytes) -> bool:
    action = Operation.FromString(operation).WhichOneof("action")
    return action not in ("get", "range", "expect", "poll_events")


def is_undone_by_rollback(operation: bytes) -> bool:
    return is_write(operation) and not Operation.FromString(operation).HasField("set_clock")
