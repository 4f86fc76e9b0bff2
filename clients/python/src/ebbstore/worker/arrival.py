"""A record, decoded and checked as far as that can be done without knowing the watermark."""

import math
import operator
import time
from dataclasses import dataclass

from ebbstore.arguments import to_bytes
from ebbstore.descriptions import Limits
from ebbstore.worker.job import Input, Reason
from ebbstore.worker.source import Record

LATEST_MS = 2**53 - 1


@dataclass(slots=True)
class Arrival:
    input: Input
    record: Record[object]
    value: object = None
    key: bytes | None = None
    time_ms: int | None = None
    """None too if the record is rejected, so that it moves no watermark."""
    fault: tuple[Reason, str] | None = None


class Decoder:
    def __init__(self, limits: Limits, max_ahead_ms: int) -> None:
        self._key_bytes = limits.key_bytes
        self._max_ahead_ms = min(max_ahead_ms, limits.future_ms)
        # Spares most records a reading of the clock.
        self._safe_until_ms = -math.inf

    def decode(self, input: Input, record: Record[object]) -> Arrival:
        try:
            value = input.decode(record)
            time_ms = _check_time(input.time(value)) if input.time else None
            key = to_bytes(input.key(value)) if input.key else None
        except Exception as error:
            return Arrival(input, record, fault=("unreadable", f"{type(error).__name__}: {error}"))
        if key and len(key) > self._key_bytes:
            return Arrival(input, record, fault=("oversized", f"The key takes over {self._key_bytes} bytes."))
        if time_ms is not None and time_ms > self._safe_until_ms:
            self._safe_until_ms = now_ms() + self._max_ahead_ms
            if time_ms > self._safe_until_ms:
                message = f"Its time, {time_ms}, is over {self._max_ahead_ms} ms ahead of the clock."
                return Arrival(input, record, fault=("future", message))
        return Arrival(input, record, value, key, time_ms)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _check_time(time_ms: int) -> int:
    if hasattr(time_ms, "__index__") and not isinstance(time_ms, bool) and abs(time_ms) <= LATEST_MS:
        return operator.index(time_ms)
    raise ValueError("The record's time must be an int of milliseconds, below 2^53.")
