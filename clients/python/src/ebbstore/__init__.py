"""Keyed state with TTL, over asyncio. See also the subpackages `blocking`, `worker` and `kafka`."""

from ebbstore.admin import Admin
from ebbstore.arguments import Key
from ebbstore.batch import Batch
from ebbstore.checkpoints import Checkpoints
from ebbstore.client import Client
from ebbstore.codecs import BYTES, INT64, STRING, TIMESTAMP, Codec, Json
from ebbstore.descriptions import (
    Checkpoint,
    CheckpointRef,
    CheckpointStatus,
    Compacted,
    LargeCollection,
    Limits,
    Pruned,
    Purged,
    Restored,
    ServerInfo,
    Skew,
    StateInfo,
    StoredEntry,
    StoreInfo,
)
from ebbstore.descriptors import EVENT_TIME, PROCESSING_TIME, TimeDomain, Ttl
from ebbstore.errors import (
    ConflictError,
    EbbError,
    FencedError,
    InvalidError,
    NotFoundError,
    UnavailableError,
)
from ebbstore.events import Event, Events, Expiry, Timer
from ebbstore.handles import (
    Aggregator,
    CustomFoldHandle,
    FoldHandle,
    ListHandle,
    MapHandle,
    RangeHandle,
    ValueHandle,
)
from ebbstore.owner import Owner
from ebbstore.pipelining import Pipeline
from ebbstore.restoring import Partition
from ebbstore.results import Clocks, Entry, Erased, Keyed, MapEntry, Outcome, Page, Stats
from ebbstore.scopes import KeyScope
from ebbstore.states import (
    BroadcastState,
    CustomAggregatingState,
    CustomReducingState,
    DecayState,
    KeyedState,
    ListState,
    MapState,
    OperatorListState,
    OperatorState,
    ReducingState,
    State,
    StatsState,
    ValueState,
)
from ebbstore.store import Store
from ebbstore.transport.channels import Tls

__all__ = [
    "BYTES",
    "EVENT_TIME",
    "INT64",
    "PROCESSING_TIME",
    "STRING",
    "TIMESTAMP",
    "Admin",
    "Aggregator",
    "Batch",
    "BroadcastState",
    "Checkpoint",
    "CheckpointRef",
    "CheckpointStatus",
    "Checkpoints",
    "Client",
    "Clocks",
    "Codec",
    "Compacted",
    "ConflictError",
    "CustomAggregatingState",
    "CustomFoldHandle",
    "CustomReducingState",
    "DecayState",
    "EbbError",
    "Entry",
    "Erased",
    "Event",
    "Events",
    "Expiry",
    "FencedError",
    "FoldHandle",
    "InvalidError",
    "Json",
    "Key",
    "KeyScope",
    "Keyed",
    "KeyedState",
    "LargeCollection",
    "Limits",
    "ListHandle",
    "ListState",
    "MapEntry",
    "MapHandle",
    "MapState",
    "NotFoundError",
    "OperatorListState",
    "OperatorState",
    "Outcome",
    "Owner",
    "Page",
    "Partition",
    "Pipeline",
    "Pruned",
    "Purged",
    "RangeHandle",
    "ReducingState",
    "Restored",
    "ServerInfo",
    "Skew",
    "State",
    "StateInfo",
    "Stats",
    "StatsState",
    "Store",
    "StoreInfo",
    "StoredEntry",
    "TimeDomain",
    "Timer",
    "Tls",
    "Ttl",
    "UnavailableError",
    "ValueHandle",
    "ValueState",
]
