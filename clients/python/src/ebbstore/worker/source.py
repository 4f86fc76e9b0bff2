"""How records come into a worker, and how results leave it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from ebbstore.arguments import Key, positive

Raw_co = TypeVar("Raw_co", covariant=True)
O_co = TypeVar("O_co", covariant=True)


@dataclass(slots=True)
class Record(Generic[Raw_co]):
    offset: int
    """Rises from each record to the next. Gaps are fine."""
    value: Raw_co
    """What None means, as in a tombstone, is for the input's `decode` to say."""
    key: Key | None = None
    time_ms: int | None = None


@dataclass(frozen=True, slots=True)
class CaughtUp:
    """As an empty batch, and says that no record is left below `position`. The store moves there."""

    position: int


@dataclass(frozen=True, slots=True)
class Log:
    """Says where the records and positions that follow it come from. It is stored with the position."""

    id: str = ""
    """Tells this log from any other of the same name. Any but the stored one is POSITION_LOST."""
    epoch: int | None = None
    """Such as Kafka's leader epoch, by which a source can tell later whether the log was cut short."""


class Source(ABC, Generic[Raw_co]):
    """One ordered log that can be read again, such as a file or a Kafka partition."""

    @abstractmethod
    def read(self, position: int | None) -> AsyncIterator[Sequence[Record[Raw_co]] | CaughtUp]:
        """Yields batches from `position` on, which is None if nothing was read yet, and ends if the log does.

        It is called after each claim, and cancelled when that claim is over. An empty batch says "nothing
        more for now", and lets the worker's other inputs go ahead.
        """

    def resume(
        self, position: int | None, log: Log
    ) -> AsyncIterator[Sequence[Record[Raw_co]] | CaughtUp | Log]:
        """What a worker calls. A source that can tell logs apart overrides it, and gets the stored `log`."""
        return self.read(position)

    async def committed(self, position: int) -> None:
        """Called after each commit that moved this source's position."""


class ListSource(Source[Raw_co]):
    """A finished source whose offsets are the values' indexes."""

    def __init__(self, values: Sequence[Raw_co], batch_size: int = 1024) -> None:
        self._values = values
        self._batch_size = positive(batch_size, "batch_size")

    async def read(self, position: int | None) -> AsyncIterator[Sequence[Record[Raw_co]]]:
        for first in range(position or 0, len(self._values), self._batch_size):
            yield [Record(*each) for each in enumerate(self._values[first : first + self._batch_size], first)]


# Not frozen, which would make each one three times as dear to build.
@dataclass(slots=True, unsafe_hash=True)
class Output(Generic[O_co]):
    id: str
    """The same when a replay gives this output again, and different for any other."""
    key: bytes | None
    """The key that was being handled. None for broadcast and rejected records."""
    value: O_co
    time_ms: int | None = None
    """The event time of the record or the event that was being handled."""


Sink: TypeAlias = Callable[[Sequence[Output[O_co]]], Awaitable[object] | None]
"""Called before each commit that has output. It must return only once the outputs are safe."""
