"""What the server tells of itself, its stores and its checkpoints. Fields are named as in the contract."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, TypeVar

from google.protobuf.message import Message

from ebbstore.errors import EbbError
from ebbstore.events import Event
from ebbstore.results import Entry, Stats
from ebbstore.v1.operation_pb2 import Position

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

D = TypeVar("D", bound="DataclassInstance")


@dataclass(frozen=True)
class Limits:
    key_bytes: int
    value_bytes: int
    request_bytes: int
    transaction_bytes: int
    transaction_ms: int
    future_ms: int


@dataclass(frozen=True)
class ServerInfo:
    version: str
    limits: Limits


@dataclass(frozen=True)
class StateInfo:
    kind: str
    codec: str
    map_key_codec: str
    ttl_ms: int | None
    entries: int
    """Those that are expired but not yet removed included."""
    size_bytes: int
    entries_cleaned_up: int
    cleanup_lag_ms: int


@dataclass(frozen=True)
class CheckpointStatus:
    age_ms: int | None
    behind: bool
    """The store has changed since its last checkpoint."""
    failure: EbbError | None


@dataclass(frozen=True)
class StoreInfo:
    states: dict[str, StateInfo]
    positions: dict[str, int]
    watermark_inputs: list[str]
    manual_clock: bool
    epoch: int
    owned: bool
    watermark_ms: int | None
    event_clock_ms: int | None
    timers: int
    queued_expiries: int
    disk_bytes: int
    blocking_timer: Event | None
    """The timer that holds the event clock back."""
    checkpoints: CheckpointStatus | None
    last_write_ms: int | None


@dataclass(frozen=True)
class LargeCollection:
    key: bytes
    namespace: bytes
    entries: int
    size_bytes: int


@dataclass(frozen=True)
class Skew:
    operations: int
    hot_keys: dict[bytes, int]
    """Estimated operations, the hottest first."""
    largest_collections: list[LargeCollection]
    shard_entries: list[int]


@dataclass(frozen=True)
class StoredEntry(Entry[bytes | int | float | Stats]):
    """An entry of any state, which no codec has read."""

    state: str
    namespace: bytes
    map_key: bytes | None


@dataclass(frozen=True)
class Compacted:
    disk_bytes_before: int
    disk_bytes_after: int


@dataclass(frozen=True)
class CheckpointRef:
    store: str
    id: str = ""
    """Empty, when restoring one whole store: the newest."""


@dataclass(frozen=True)
class Checkpoint(CheckpointRef):
    savepoint: bool = False
    created_at_ms: int = 0
    uploaded_bytes: int = 0
    total_bytes: int = 0
    positions: dict[str, int] = field(default_factory=dict)
    current: bool = False
    """The one that a server restores when it takes the store over."""
    partition_count: int | None = None
    """Set on the current checkpoint of a store that was built as one of this many partitions."""


@dataclass(frozen=True)
class Restored:
    entries: int
    positions: dict[str, int]


@dataclass(frozen=True)
class Pruned:
    ids: list[str]
    freed_bytes: int


@dataclass(frozen=True)
class Purged:
    ids: list[str]
    freed_bytes: int
    savepoint_ids: list[str]


def positions_of(positions: Iterable[Position]) -> dict[str, int]:
    return {position.source: position.offset for position in positions}


def from_message(kind: type[D], message: Message, /, **given: object) -> D:
    """Copies the fields that are not given. One that is unset becomes None."""
    for name in {each.name for each in fields(kind)} - given.keys():
        is_unset = message.DESCRIPTOR.fields_by_name[name].has_presence and not message.HasField(name)
        given[name] = None if is_unset else getattr(message, name)
    return kind(**given)
