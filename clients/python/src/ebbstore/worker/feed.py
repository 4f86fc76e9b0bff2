"""Reads one input's source, and sends its records to the server."""

from __future__ import annotations

import asyncio
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, SupportsIndex, TypeAlias

from ebbstore.arguments import to_bytes
from ebbstore.bell import Bell
from ebbstore.errors import invalid
from ebbstore.v1.job_service_pb2 import RunRequest
from ebbstore.v1.operation_pb2 import Position
from ebbstore.worker.job import SKIP, Input
from ebbstore.worker.source import CaughtUp, Log, Record, Source

if TYPE_CHECKING:
    from ebbstore.worker.session import Session

Arrival: TypeAlias = tuple[Input, Record[object], object, bytes | None, int | None]
"""A record's input, itself, its decoded value, its key and its time. If unreadable, its value says why."""

_BATCH_RECORDS = 1024
_KEY_BYTES = 2048
_PAYLOAD_BYTES = 3_000_000
# With one more payload and all the keys, a request stays well under 16 MiB.
_BATCH_PAYLOAD_BYTES = 4 << 20
_LATEST_MS = 2**53 - 1
# So that a source that says "nothing" at once does not spin.
_CAUGHT_UP_PAUSE_S = 0.005


class Feed:
    def __init__(self, session: Session, index: int, input: Input, stored: Position | None) -> None:
        self._session = session
        self._index = index
        self._input = input
        self._position = None if stored is None else stored.offset
        stored = stored or Position()
        self._stored_log = Log(stored.log_id, stored.log_epoch if stored.HasField("log_epoch") else None)
        self._log = Log()
        self._last_offset = -math.inf
        self._credit = 0
        self._has_credit = Bell()

    def pull(self, count: int) -> None:
        self._credit += count
        self._has_credit.ring()

    async def read(self, source: Source[object]) -> None:
        batches, is_caught_up = source.resume(self._position, self._stored_log), False
        try:
            async for batch in batches:
                if isinstance(batch, Log):
                    earlier, self._log = self._log, batch
                    if batch.id != earlier.id:
                        self._tell(caught_up=is_caught_up)
                    continue
                if isinstance(batch, CaughtUp) or not batch:
                    position = self._skip_to(batch.position) if isinstance(batch, CaughtUp) else None
                    if position is not None or not is_caught_up:
                        self._tell(caught_up=True, position=position)
                    is_caught_up = True
                    await asyncio.sleep(_CAUGHT_UP_PAUSE_S)
                    continue
                is_caught_up, records = False, list(batch)
                first = 0
                while first < len(records):
                    await self._has_credit.until(lambda: self._credit > 0)
                    first += self.send(records[first : first + _BATCH_RECORDS])
                    await asyncio.sleep(0)
            self._tell(ended=True)
        finally:
            if close := getattr(batches, "aclose", None):
                await close()

    def send(self, records: Sequence[Record[object]]) -> int:
        """Decodes and sends the records, except for those below the input's position.

        It stops once their payloads fill a message, and returns how many it has taken.
        """
        input, arrivals, first_number = self._input, self._session.arrivals, self._session.record_count
        decode, key_of, time_of, codec = input.decode, input.key, input.time, input.codec
        position, last_offset = -math.inf if self._position is None else self._position, self._last_offset
        offsets: list[int] = []
        keys: list[bytes] = []
        times_ms: list[int] = []
        unreadable: list[int] = []
        skipped: list[int] = []
        payloads: list[bytes] = []
        oversized: list[int] = []
        payload_bytes = taken_count = 0
        for record in records:
            taken_count += 1
            offset = record.offset
            if not isinstance(offset, int) or offset <= last_offset:
                found = f"Input {input.declaration.name!r} gave offset {offset!r} after {last_offset}."
                raise invalid(f"{found} Offsets must be whole numbers that rise.")
            last_offset = offset
            if offset < position:
                continue
            index, key, time_ms, payload = len(offsets), None, None, b""
            try:
                value = decode(record)
                if value is SKIP:
                    skipped.append(index)
                else:
                    time_ms = _check_time(time_of(value)) if time_of else None
                    key = _encode_key(key_of(value))[:_KEY_BYTES] if key_of else None
                    if codec:
                        payload = codec.encode(value)
                    arrivals[first_number + index] = input, record, value, key, time_ms
            except Exception as error:
                unreadable.append(index)
                arrivals[first_number + index] = input, record, f"{type(error).__name__}: {error}", None, None
            offsets.append(offset)
            keys.append(key or b"")
            times_ms.append(time_ms or 0)
            if codec:
                if len(payload) > _PAYLOAD_BYTES:
                    oversized.append(index)
                    payload = b""
                payloads.append(payload)
                payload_bytes += len(payload)
                if payload_bytes >= _BATCH_PAYLOAD_BYTES:
                    break
        self._last_offset = last_offset
        self._credit -= len(offsets)
        self._session.record_count += len(offsets)
        if offsets:
            self._tell(
                offsets=offsets,
                keys=keys if key_of else None,
                times_ms=times_ms if time_of else None,
                unreadable=unreadable,
                skipped=skipped,
                payloads=payloads,
                oversized=oversized,
            )
        return taken_count

    def _skip_to(self, position: int) -> int | None:
        """Returns the position if it is news to the server."""
        if position - 1 <= self._last_offset or (self._position is not None and position <= self._position):
            return None
        self._last_offset = position - 1
        return position

    def _tell(self, **fields: object) -> None:
        records = {"input": self._index, "log_id": self._log.id, "log_epoch": self._log.epoch, **fields}
        self._session.send(RunRequest(records=[records]))


def _encode_key(key: object) -> bytes:
    if type(key) is str:
        return key.encode()
    if type(key) is bytes:
        return key
    if isinstance(key, str | bytes):
        return to_bytes(key)
    if isinstance(key, int | SupportsIndex) and not isinstance(key, bool):
        return b"%d" % operator.index(key)
    raise TypeError(f"A key must be text, bytes or an int, and is of type {type(key).__name__}.")


def _check_time(time_ms: object) -> int:
    if type(time_ms) is not int and isinstance(time_ms, SupportsIndex) and not isinstance(time_ms, bool):
        time_ms = operator.index(time_ms)
    if type(time_ms) is int and -_LATEST_MS <= time_ms <= _LATEST_MS:
        return time_ms
    raise ValueError("The record's time must be an int of milliseconds, below 2^53.")
