"""What operations give, and how it is read from their results."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, TypeAlias, TypeVar, cast

from ebbstore.errors import EbbError
from ebbstore.v1 import operation_pb2 as pb

T_co = TypeVar("T_co", covariant=True)
K_co = TypeVar("K_co", covariant=True)
E_co = TypeVar("E_co", covariant=True)

Outcome: TypeAlias = Literal["stored", "exists", "late"]
"""`exists`: a conditional put was refused. `late`: it would already have expired, or no window takes it."""


@dataclass(frozen=True, slots=True)
class Bounds:
    start_ms: int
    end_ms: int
    """Not included."""


@dataclass(frozen=True, slots=True)
class Entry(Generic[T_co]):
    value: T_co
    timestamp_ms: int
    expires_at_ms: int | None
    window: Bounds | None = field(default=None, kw_only=True)
    """The time that an aggregate with windows covers."""
    as_of_ms: int | None = field(default=None, kw_only=True, compare=False)
    """The time that the server chose for a read that named none, in event time."""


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
    as_of_ms: int | None = field(default=None, compare=False)
    """As an entry's."""


@dataclass(frozen=True, slots=True)
class Window(Generic[T_co]):
    """A window that has closed, and where it belongs."""

    key: bytes
    namespace: bytes
    start_ms: int
    end_ms: int
    """Not included."""
    value: T_co
    """The aggregate, or a list's values in time order."""
    late: bool
    """A write within the allowed lateness has fired it. It replaces earlier events for this time."""


@dataclass(frozen=True, slots=True)
class Reading(Generic[T_co]):
    """One key's answer from a `JobReader`. If it has an `error`, its `entry` and `value` raise that."""

    _entry: Entry[T_co] | None
    as_of_ms: int | None
    """The time that it was answered as of. None in event time before the first watermark."""
    error: EbbError | None = None

    @property
    def entry(self) -> Entry[T_co] | None:
        if self.error:
            raise self.error
        return self._entry

    @property
    def value(self) -> T_co | None:
        """None if absent."""
        return entry.value if (entry := self.entry) else None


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
        return self._dated(result.entry, as_of(result)) if result.HasField("entry") else None

    def read_values(self, result: pb.Result) -> list[T_co]:
        return list(map(self.value_of, result.page.entries))

    def read_entries(self, result: pb.Result) -> list[E_co]:
        as_of_ms = as_of(result)
        return [self._dated(entry, as_of_ms) for entry in result.page.entries]

    def _dated(self, stored: pb.Entry, as_of_ms: int | None) -> E_co:
        entry = self.entry_of(stored)
        if as_of_ms is None:
            return entry
        return cast(E_co, replace(cast("Entry[object]", entry), as_of_ms=as_of_ms))


def as_of(result: pb.Result) -> int | None:
    return result.as_of_ms if result.HasField("as_of_ms") else None


def window_of(entry: pb.Entry) -> Bounds | None:
    return Bounds(entry.window.start_ms, entry.window.end_ms) if entry.HasField("window") else None


def deadline_of(entry: pb.Entry) -> int | None:
    return entry.expires_at_ms if entry.HasField("expires_at_ms") else None


def shape_of(value_of: Callable[[pb.Entry], T_co]) -> Shape[T_co, Entry[T_co]]:
    def entry_of(entry: pb.Entry) -> Entry[T_co]:
        return Entry(value_of(entry), entry.timestamp_ms, deadline_of(entry), window=window_of(entry))

    return Shape(value_of, entry_of)


def stats_of(entry: pb.Entry) -> Stats:
    stats = entry.stats
    return Stats(stats.count, stats.sum, stats.min, stats.max, stats.mean, stats.variance)


_OUTCOMES: dict[int, Outcome] = {0: "stored", pb.OUTCOME_EXISTS: "exists", pb.OUTCOME_LATE: "late"}


def read_outcome(result: pb.Result) -> Outcome:
    return _OUTCOMES[result.outcome]


def read_touched(result: pb.Result) -> bool:
    return result.outcome == pb.OUTCOME_UNSPECIFIED


def read_nothing(result: pb.Result) -> None:
    return None


def read_clocks(result: pb.Result) -> Clocks:
    clocks = result.clocks
    return Clocks(
        clocks.watermark_ms if clocks.HasField("watermark_ms") else None,
        clocks.event_clock_ms if clocks.HasField("event_clock_ms") else None,
        clocks.events_due,
    )
