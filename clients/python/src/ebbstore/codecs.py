"""How values become bytes, and back."""

import json
from collections.abc import Callable
from typing import Generic, TypeVar

from ebbstore.errors import EbbError, invalid

T = TypeVar("T")


class Codec(Generic[T]):
    """The name is stored with the state, so that a program that expects another encoding is refused.

    An empty name matches any.
    """

    def __init__(self, name: str, encode: Callable[[T], bytes], decode: Callable[[bytes], T]) -> None:
        self.name = name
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


_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Json(Codec[T]):
    """Plain JSON in UTF-8, as in `Json[list[int]]()`. The type is your word: nothing checks it."""

    def __init__(self) -> None:
        super().__init__("json", lambda value: _to_json(value).encode(), lambda raw: json.loads(raw.decode()))


BYTES: Codec[bytes] = Codec("", lambda value: value, lambda stored: stored)
STRING: Codec[str] = Codec("string", str.encode, bytes.decode)
