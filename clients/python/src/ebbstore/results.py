"""What operations give, and how it is read from their results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar

from ebbstore.v1 import operation_pb2 as pb

T_co = TypeVar("T_co", covariant=True)
K_co = TypeVar("K_co", covariant=True)
E_co = TypeVar("E_co", covariant=True)

Outcome: TypeAlias = Literal["stored", "exists", "late"]
"""`exists`: a conditional put was refused. `late`: the entry would already have expired in event time."""


@dataclass(frozen=True, slots=True)
class Entry(Generic[T_co]):
    value: T_co
    timestamp_ms: int
    expires_at_ms: int | None


@dataclass(frozen=True, slots=True)
class MapEntry(Entry[T_co], Generic[K_co, T_co]):
    map_key: K_co


@dataclass(frozen=True, slots=True)
class Keyed(Generic[E_co]):
    """An entry, and where it belongs."""

    key: bytes
    namespace: bytes
    entry: E_co


@dataclass(frozen=True, slots=True)
class Page(Generic[E_co]):
    """A page can be short, or empty, and still have a next one."""

    entries: list[E_co]
    next_page_token: bytes | None


@dataclass(frozen=True, slots=True)
class Stats:
    count: int
    sum: float
    min: float
    max: float
    mean: float
    variance: float
    """Of the population."""


@dataclass(frozen=True, slots=True)
class Clocks:
    watermark_ms: int | None
    event_clock_ms: int | None
    """Trails the watermark while an event-time timer is unacknowledged."""
    events_due: bool


@dataclass(frozen=True, slots=True)
class Erased:
    entries: int
    timers: int


class Shape(Generic[T_co, E_co]):
    """How one state's entries are read. All its handles share it."""

    def __init__(self, value_of: Callable[[pb.Entry], T_co], entry_of: Callable[[pb.Entry], E_co]) -> None:
        self.value_of = value_of
        self.entry_of = entry_of

    def read_value(self, result: pb.Result) -> T_co | None:
        return self.value_of(result.entry) if result.HasField("entry") else None

    def read_entry(self, result: pb.Result) -> E_co | None:
        return self.entry_of(result.entry) if result.HasField("entry") else None


def deadline_of(entry: pb.Entry) -> int | None:
    return entry.expires_at_ms if entry.HasField("expires_at_ms") else None


def shape_of(value_of: Callable[[pb.Entry], T_co]) -> Shape[T_co, Entry[T_co]]:
    return Shape(value_of, lambda entry: Entry(value_of(entry), entry.timestamp_ms, deadline_of(entry)))


def stats_of(entry: pb.Entry) -> Stats:
    stats = entry.stats
    return Stats(stats.count, stats.sum, stats.min, stats.max, stats.mean, stats.variance)


_OUTCOMES: dict[int, Outcome] = {0: "stored", pb.OUTCOME_EXISTS: "exists", pb.OUTCOME_LATE: "late"}


def read_outcome(result: pb.Result) -> Outcome:
    return _OUTCOMES[result.outcome]


def read_nothing(result: pb.Result) -> None:
    return None


def read_clocks(result: pb.Result) -> Clocks:
    clocks = result.clocks
    return Clocks(
        clocks.watermark_ms if clocks.HasField("watermark_ms") else None,
        clocks.event_clock_ms if clocks.HasField("event_clock_ms") else None,
        clocks.events_due,
    )
