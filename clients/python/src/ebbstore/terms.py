"""From a number to the action that adds it."""

from typing import cast

from ebbstore.errors import invalid
from ebbstore.v1.operation_pb2 import Add, Operation
from ebbstore.wire import BySize, Channel

_ADD_COUNT = BySize(lambda count: Operation(add={"int64_value": count}).SerializeToString())


def encode_add(channel: Channel, term: object, is_integer: bool, map_key: bytes | None = None) -> bytes:
    if is_integer and type(term) is int and 0 <= term < 256 and map_key is None:
        return _ADD_COUNT[term]
    if term is None:
        raise invalid("The term is None.")
    try:
        if is_integer:
            add = Add(int64_value=cast(int, term), map_key=map_key)
        else:
            add = Add(double_value=cast(float, term), map_key=map_key)
    except (TypeError, ValueError, OverflowError) as cause:
        error = invalid(f"The term must be {'an integer of 64 bits' if is_integer else 'a number'}: {cause}")
        channel.note_unstorable(error)
        raise error from cause
    return Operation(add=add).SerializeToString()
