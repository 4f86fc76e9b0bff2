"""Reads the sources, and merges them in an order that a replay repeats."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence

from ebbstore.bell import Bell
from ebbstore.errors import invalid
from ebbstore.tasks import spawn
from ebbstore.worker.arrival import Arrival, Decoder
from ebbstore.worker.job import Input
from ebbstore.worker.source import CaughtUp, Record, Source

# So that a source that says "nothing" at once does not spin.
_CAUGHT_UP_PAUSE_S = 0.005


class Feed:
    def __init__(
        self,
        input: Input,
        source: Source[object],
        position: int | None,
        decoder: Decoder,
        changed: Bell,
        on_error: Callable[[BaseException], None],
        last_offsets: dict[str, int],
    ) -> None:
        self.input = input
        self._last_offsets = last_offsets
        self.head: Arrival | None = None
        self.is_ended = False
        self._position = -math.inf if position is None else position
        self._decoder = decoder
        self._changed = changed
        self._is_caught_up = False
        self._is_idle = False
        self._quiet_since_s: float | None = time.monotonic()
        self._records: deque[Record[object]] = deque()
        self._last_offset = -math.inf
        self._is_wanted = Bell()
        self.reading = spawn(self._read(source, position, on_error))

    @property
    def is_awaited(self) -> bool:
        """Whether the other inputs have to wait for this one's next record."""
        return not self.is_ended and not self._is_caught_up and not self._is_idle

    def peek(self) -> Arrival | None:
        while self.head is None and self._records:
            record = self._records.popleft()
            if not isinstance(record.offset, int) or record.offset <= self._last_offset:
                found = f"Input {self.input.name!r} gave offset {record.offset!r} after {self._last_offset}."
                raise invalid(f"{found} Offsets must be whole numbers that rise.")
            self._last_offset = record.offset
            if record.offset >= self._position:
                self.head = self._decoder.decode(self.input, record)
        if self.head is None:
            self._is_wanted.ring()
        return self.head

    def turns_idle(self) -> bool:
        """True once for each silence that outlasts the input's `idle_after`."""
        if self._is_idle or self._quiet_since_s is None:
            return False
        self._is_idle = time.monotonic() - self._quiet_since_s >= self.input.idle_after_s
        return self._is_idle

    async def _read(
        self, source: Source[object], position: int | None, on_error: Callable[[BaseException], None]
    ) -> None:
        batches = None
        try:
            batches = source.read(position)
            async for batch in batches:
                await self._offer(self._skip(batch) if isinstance(batch, CaughtUp) else batch)
            self.is_ended = True
            self._changed.ring()
        except BaseException as error:
            on_error(error)
        finally:
            if close := getattr(batches, "aclose", None):
                await close()

    def _skip(self, caught_up: CaughtUp) -> Sequence[Record[object]]:
        if caught_up.position - 1 > self._last_offset and caught_up.position > self._position:
            self._last_offset = self._last_offsets[self.input.name] = caught_up.position - 1
        return ()

    async def _offer(self, batch: Sequence[Record[object]]) -> None:
        self._is_caught_up = not batch
        self._changed.ring()
        if not batch:
            await asyncio.sleep(_CAUGHT_UP_PAUSE_S)
            return
        self._records.extend(batch)
        self._is_idle, self._quiet_since_s = False, None
        await self._is_wanted.wait()
        self._quiet_since_s = time.monotonic()


def take_next(feeds: Sequence[Feed]) -> Arrival | None:
    """The earliest of the feeds' next records; of equals, the first feed's. One without a time is earliest.

    It waits to see them all, so that the order depends on the records, and not on which source was quicker.
    """
    earliest, earliest_ms, must_wait = None, math.inf, False
    for feed in feeds:
        head = feed.peek()
        if head is None:
            must_wait = must_wait or feed.is_awaited
        elif (time_ms := -math.inf if head.time_ms is None else head.time_ms) < earliest_ms:
            earliest, earliest_ms = feed, time_ms
    if must_wait or earliest is None:
        return None
    head, earliest.head = earliest.head, None
    return head
