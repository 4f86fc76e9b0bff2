"""An operation is bytes from the start: an address, then an action. Protobuf merges what is joined.

The commonest parts are written by hand, which is several times as fast as building a message.
"""

from asyncio import Future
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import lru_cache, partial
from typing import Protocol, TypeAlias, TypeVar

from ebbstore.results import Outcome, read_outcome
from ebbstore.v1.operation_pb2 import Operation, Put, Result, Timer
from ebbstore.v1.state_descriptor_pb2 import TIME_DOMAIN_EVENT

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

    def put(self, address: bytes, value: bytes, /) -> Future[Outcome]:
        """Runs a value's put that has no options. A worker remembers the value."""
        return self.run(address + PUT_HEAD[len(value)] + value, read_outcome)

    def add_to_window(self, address: bytes, add: bytes, /) -> Future[Outcome]:
        """Runs an add to a state whose windows close. A worker knows its outcome without asking."""
        return self.run(address + add, read_outcome)

    def add_integer(self, address: bytes, add: bytes, term: int, read: Reader[T], /) -> Future[T]:
        """Runs an add that has no options. A worker may know the new sum without asking."""
        return self.run(address + add, read)

    def iterate(self, entries: AsyncIterator[T], /) -> AsyncIterator[T]:
        """A plain handler gets a blocking iterator instead."""
        return entries

    def note_unstorable(self, error: Exception, /) -> None:
        """Called before an argument's encoding error is raised. A worker rejects the record."""
        return


class BulkChannel(Channel, Protocol):
    """A channel that is not tied to one key."""

    def run_many(self, operations: list[bytes], read: Reader[T], /) -> Future[list[T]]:
        """Runs them all. If any fails, so does the future, once all are answered."""


class WithoutFolds(Channel):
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


class BySize(dict[int, bytes]):
    """Remembers the bytes for each small size or count, since a look-up beats a call."""

    def __init__(self, encode: Callable[[int], bytes]) -> None:
        self._encode = encode

    def __missing__(self, size: int) -> bytes:
        encoded = self._encode(size)
        if size < 4096:
            self[size] = encoded
        return encoded


_LAST_BYTES = [bytes([number]) for number in range(128)]
_MORE_BYTES = [bytes([number | 128]) for number in range(128)]
_MORE_PAIRS = [low + high for high in _MORE_BYTES for low in _MORE_BYTES]


def varint(number: int) -> bytes:
    """Encodes a number that is not negative."""
    if number >> 14:
        return _MORE_PAIRS[number & 0x3FFF] + _upper_varint(number >> 14)
    return _LAST_BYTES[number] if number < 128 else _MORE_BYTES[number & 127] + _LAST_BYTES[number >> 7]


# Times and ids that follow one another share their upper bits.
_upper_varint = lru_cache(maxsize=4096)(varint)


def field_head(field_number: int, size: int) -> bytes:
    """The tag and the length of a length-delimited field."""
    return varint(field_number << 3 | 2) + varint(size)


def _put_head(value_size: int) -> bytes:
    value_head = field_head(Put.VALUE_FIELD_NUMBER, value_size)
    return field_head(Operation.PUT_FIELD_NUMBER, len(value_head) + value_size) + value_head


def _event_timer_head(field_number: int, time_size: int) -> bytes:
    fields = Timer(time_domain=TIME_DOMAIN_EVENT).SerializeToString() + varint(
        Timer.TIME_MS_FIELD_NUMBER << 3
    )
    return field_head(field_number, len(fields) + time_size) + fields


SET_EVENT_TIMER = BySize(partial(_event_timer_head, Operation.SET_TIMER_FIELD_NUMBER))
"""Followed by a time as a varint, it sets an event-time timer."""
DELETE_EVENT_TIMER = BySize(partial(_event_timer_head, Operation.DELETE_TIMER_FIELD_NUMBER))
KEY_HEAD = BySize(partial(field_head, Operation.KEY_FIELD_NUMBER))
PUT_HEAD = BySize(_put_head)
"""Followed by a value, it is a put with no map key and no condition."""
# Execute, Pipeline, Own, Run and a worker's Report all have their operations in field 2.
OPERATION_HEAD = BySize(partial(field_head, 2))
GET = Operation(get={}).SerializeToString()
PEEK = Operation(peek=True).SerializeToString()
COUNT_ONE = Operation(range={"count_only": True, "limit": 1}).SerializeToString()
CLEAR = Operation(clear={}).SerializeToString()
COMMIT = Operation(commit={}).SerializeToString()
ROLLBACK = Operation(rollback={}).SerializeToString()
ERASE_KEY = Operation(erase_key={}).SerializeToString()


def address_of(key: bytes, namespace: bytes, event_time_ms: int | None) -> bytes:
    if event_time_ms is None and not namespace:
        return KEY_HEAD[len(key)] + key
    return Operation(key=key, namespace=namespace, event_time_ms=event_time_ms).SerializeToString()


def request_of(header: bytes, operations: list[bytes]) -> bytes:
    # Slices interleave the heads and the operations without a loop in Python.
    parts = [header] * (1 + 2 * len(operations))
    parts[1::2] = map(OPERATION_HEAD.__getitem__, map(len, operations))
    parts[2::2] = operations
    return b"".join(parts)


def is_write(operation: bytes) -> bool:
    action = Operation.FromString(operation).WhichOneof("action")
    return action not in ("get", "range", "expect", "poll_events")


def is_undone_by_rollback(operation: bytes) -> bool:
    return is_write(operation) and not Operation.FromString(operation).HasField("set_clock")
