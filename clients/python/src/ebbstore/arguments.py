"""Checks of what callers pass, for the mistakes that the server could not see."""

from collections.abc import Mapping
from datetime import timedelta
from typing import TypeAlias, TypeVar

from ebbstore.errors import invalid

T = TypeVar("T")

Key: TypeAlias = str | bytes
"""Text is stored as UTF-8."""

_MILLISECOND = timedelta(milliseconds=1)


def to_bytes(key: Key) -> bytes:
    if isinstance(key, str):
        try:
            return key.encode()
        except UnicodeEncodeError as cause:
            raise invalid("A key or a namespace holds a lone surrogate, which UTF-8 cannot.") from cause
    if isinstance(key, bytes):
        return key
    raise invalid(f"A key or a namespace must be text or bytes, and is of type {type(key).__name__}.")


def to_ms(duration: timedelta, what: str, least_ms: int | None = 1) -> int:
    """A bare number is refused: it means seconds to Python, and milliseconds to ebbstore."""
    if isinstance(duration, timedelta):
        total_ms, rest = divmod(duration, _MILLISECOND)
        if not rest and (least_ms is None or total_ms >= least_ms):
            return total_ms
    bound = "" if least_ms is None else f", at least {least_ms}"
    raise invalid(
        f"{what} is {duration!r}. Give a timedelta of whole milliseconds{bound}.", "INVALID_DURATION"
    )


def positive(count: int, what: str) -> int:
    if isinstance(count, int) and 0 < count < 2**32:
        return count
    raise invalid(f"{what} is {count!r}. Give a whole number above 0.")


def choose(choices: Mapping[str, T], choice: str, what: str) -> T:
    if choice in choices:
        return choices[choice]
    raise invalid(f"{what} is {choice!r}. Use one of: {', '.join(choices)}.", "INVALID_DESCRIPTOR")
