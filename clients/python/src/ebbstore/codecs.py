"""How values become bytes, and back."""

import operator
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import cached_property
from typing import Generic, TypeVar, cast, get_args

from ebbstore.errors import EbbError, invalid
from ebbstore.json_values.checks import check_comes_back
from ebbstore.json_values.parsing import parse
from ebbstore.json_values.plain import dump, to_plain
from ebbstore.json_values.typed import builder_of

T = TypeVar("T")

_SIGN_BIT = 1 << 63
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)


class Codec(Generic[T]):
    """The name is stored with the state, so that a program that expects another encoding is refused.

    An empty name matches any. Pass `ordered=False` unless the bytes sort as the values do.
    """

    def __init__(
        self, name: str, encode: Callable[[T], bytes], decode: Callable[[bytes], T], *, ordered: bool = True
    ) -> None:
        self.name = name
        self.ordered = ordered
        self._encode = encode
        self._decode = decode

    def encode(self, value: T) -> bytes:
        try:
            encoded = self._encode(value)
            return encoded if type(encoded) is bytes else memoryview(encoded).tobytes()
        except Exception as cause:
            raise _failure("encode a value", cause) from cause

    def decode(self, stored: bytes) -> T:
        try:
            return self._decode(stored)
        except Exception as cause:
            raise _failure("decode what is stored", cause) from cause


def _failure(job: str, cause: Exception) -> EbbError:
    return invalid(f"The codec could not {job}: {cause}", "CODEC_FAILED")


class Json(Codec[T]):
    """JSON in UTF-8. A value comes back equal, or is refused with the path of the part at fault.

    Dataclasses, tuples, sets, enums and keys that are not text need the type, as in `Json[Order]()`.
    """

    def __init__(self) -> None:
        super().__init__("json", self._write, self._read, ordered=False)

    @cached_property
    def _build(self) -> Callable[[object], object] | None:
        # Python records the type argument only after `__init__` has run.
        arguments = get_args(getattr(self, "__orig_class__", None))
        return builder_of(arguments[0]) if arguments else None

    def _write(self, value: T) -> bytes:
        plain = to_plain(value)
        check_comes_back(value, self._build(plain) if self._build else plain)
        return dump(plain).encode()

    def _read(self, stored: bytes) -> T:
        plain = parse(stored.decode())
        return cast(T, self._build(plain) if self._build else plain)


def _write_int64(number: int) -> bytes:
    if isinstance(number, bool) or not -_SIGN_BIT <= operator.index(number) < _SIGN_BIT:
        raise ValueError(f"{number!r} is not an integer of 64 bits.")
    return (operator.index(number) + _SIGN_BIT).to_bytes(8, "big")


def _read_int64(stored: bytes) -> int:
    if len(stored) != 8:
        raise ValueError(f"It has {len(stored)} bytes, and not 8. Declare the codec that wrote it.")
    return int.from_bytes(stored, "big") - _SIGN_BIT


def _write_timestamp(time: datetime) -> bytes:
    if not isinstance(time, datetime) or time.utcoffset() is None:
        raise ValueError(f"{time!r} is not a datetime with a time zone. Give it one, such as timezone.utc.")
    time_ms, rest = divmod(time.astimezone(timezone.utc) - _EPOCH, _MILLISECOND)
    if rest:
        advice = "Round it, as in time.replace(microsecond=time.microsecond // 1000 * 1000)."
        raise ValueError(f"{time} is finer than a millisecond. {advice}")
    return _write_int64(time_ms)


def _read_timestamp(stored: bytes) -> datetime:
    time_ms = _read_int64(stored)
    try:
        return _EPOCH + time_ms * _MILLISECOND
    except OverflowError:
        raise ValueError(f"{time_ms} ms since 1970 is outside the years 1 to 9999 of a datetime.") from None


BYTES: Codec[bytes] = Codec("", lambda value: value, lambda stored: stored)
STRING: Codec[str] = Codec("string", str.encode, bytes.decode)
INT64: Codec[int] = Codec("int64", _write_int64, _read_int64)
"""8 bytes, big-endian, with the sign bit flipped, so that the bytes sort as the numbers do."""
TIMESTAMP: Codec[datetime] = Codec("timestamp", _write_timestamp, _read_timestamp)
"""Whole milliseconds since 1970, encoded as INT64. It reads them back in UTC."""
