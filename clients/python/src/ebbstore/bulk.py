"""The operations of `get_many` and `put_many`, built without a handle for each key."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import TypeAlias, TypeVar

from ebbstore.arguments import Key, to_bytes, to_ms
from ebbstore.errors import invalid
from ebbstore.states import ValueState
from ebbstore.v1.operation_pb2 import Operation
from ebbstore.wire import GET, KEY_HEAD, PEEK, PUT_HEAD

T = TypeVar("T")

Items: TypeAlias = Mapping[str, T] | Mapping[bytes, T] | Iterable[tuple[Key, T]]
"""Keys with their values: a mapping, or pairs."""


def common_part(
    state: ValueState[T],
    is_shared: bool,
    namespace: Key,
    event_time_ms: int | None,
    ttl: timedelta | None = None,
) -> bytes:
    """Returns the fields that all the operations of one call share."""
    if not isinstance(state, ValueState):
        raise invalid(f"{state!r} is not a ValueState. Use pipeline() for many operations of other kinds.")
    ttl_ms = None if ttl is None else to_ms(ttl, "ttl")
    options = Operation(namespace=to_bytes(namespace), event_time_ms=event_time_ms, ttl_ms=ttl_ms)
    return state.prefixes[is_shared] + options.SerializeToString()


def gets_of(common: bytes, keys: Iterable[Key], peek: bool) -> list[bytes]:
    if isinstance(keys, str | bytes):
        raise invalid("Give the keys as a list, even if there is only one.")
    action = PEEK + GET if peek else GET
    join = b"".join
    return [join((common, KEY_HEAD[len(key)], key, action)) for key in map(to_bytes, keys)]


def puts_of(common: bytes, state: ValueState[T], items: Items[T]) -> list[bytes]:
    encode, join = state.codec.encode, b"".join
    operations = []
    for key, plain in pairs_of(items, "Give the items as a mapping, or as pairs of a key and a value."):
        value = encode(plain)
        operations.append(join((common, KEY_HEAD[len(key)], key, PUT_HEAD[len(value)], value)))
    return operations


def pairs_of(items: Items[T], advice: str) -> Iterator[tuple[bytes, T]]:
    for item in items.items() if isinstance(items, Mapping) else items:
        # Text of two letters would unpack too.
        if not isinstance(item, (tuple, list)) or len(item) != 2:
            raise invalid(advice)
        yield to_bytes(item[0]), item[1]
