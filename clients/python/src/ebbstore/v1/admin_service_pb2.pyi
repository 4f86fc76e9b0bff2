from ebbstore.v1 import operation_pb2 as _operation_pb2
from ebbstore.v1 import state_descriptor_pb2 as _state_descriptor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DescribeServerRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeServerResponse(_message.Message):
    __slots__ = ("version", "limits", "now_ms")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    NOW_MS_FIELD_NUMBER: _ClassVar[int]
    version: str
    limits: Limits
    now_ms: int
    def __init__(self, version: _Optional[str] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., now_ms: _Optional[int] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("key_bytes", "value_bytes", "request_bytes", "transaction_bytes", "transaction_ms", "future_ms")
    KEY_BYTES_FIELD_NUMBER: _ClassVar[int]
    VALUE_BYTES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRANSACTION_MS_FIELD_NUMBER: _ClassVar[int]
    FUTURE_MS_FIELD_NUMBER: _ClassVar[int]
    key_bytes: int
    value_bytes: int
    request_bytes: int
    transaction_bytes: int
    transaction_ms: int
    future_ms: int
    def __init__(self, key_bytes: _Optional[int] = ..., value_bytes: _Optional[int] = ..., request_bytes: _Optional[int] = ..., transaction_bytes: _Optional[int] = ..., transaction_ms: _Optional[int] = ..., future_ms: _Optional[int] = ...) -> None: ...

class ListStoresRequest(_message.Message):
    __slots__ = ("include_missing",)
    INCLUDE_MISSING_FIELD_NUMBER: _ClassVar[int]
    include_missing: bool
    def __init__(self, include_missing: bool = ...) -> None: ...

class ListStoresResponse(_message.Message):
    __slots__ = ("stores", "moved", "missing")
    STORES_FIELD_NUMBER: _ClassVar[int]
    MOVED_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    stores: _containers.RepeatedScalarFieldContainer[str]
    moved: _containers.RepeatedScalarFieldContainer[str]
    missing: _containers.RepeatedCompositeFieldContainer[MissingStore]
    def __init__(self, stores: _Optional[_Iterable[str]] = ..., moved: _Optional[_Iterable[str]] = ..., missing: _Optional[_Iterable[_Union[MissingStore, _Mapping]]] = ...) -> None: ...

class MissingStore(_message.Message):
    __slots__ = ("store", "checkpoint_id", "created_at_ms", "failure")
    STORE_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_ID_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    store: str
    checkpoint_id: str
    created_at_ms: int
    failure: _operation_pb2.Failure
    def __init__(self, store: _Optional[str] = ..., checkpoint_id: _Optional[str] = ..., created_at_ms: _Optional[int] = ..., failure: _Optional[_Union[_operation_pb2.Failure, _Mapping]] = ...) -> None: ...

class DescribeStoreRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class DescribeStoreResponse(_message.Message):
    __slots__ = ("options", "states", "positions", "epoch", "owned", "watermark_ms", "event_clock_ms", "timers", "queued_expiries", "disk_bytes", "blocking_timer", "checkpoints", "last_write_ms", "findings")
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    OWNED_FIELD_NUMBER: _ClassVar[int]
    WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    EVENT_CLOCK_MS_FIELD_NUMBER: _ClassVar[int]
    TIMERS_FIELD_NUMBER: _ClassVar[int]
    QUEUED_EXPIRIES_FIELD_NUMBER: _ClassVar[int]
    DISK_BYTES_FIELD_NUMBER: _ClassVar[int]
    BLOCKING_TIMER_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    LAST_WRITE_MS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    options: _state_descriptor_pb2.StoreOptions
    states: _containers.RepeatedCompositeFieldContainer[StateInfo]
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    epoch: int
    owned: bool
    watermark_ms: int
    event_clock_ms: int
    timers: int
    queued_expiries: int
    disk_bytes: int
    blocking_timer: _operation_pb2.Event
    checkpoints: CheckpointStatus
    last_write_ms: int
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    def __init__(self, options: _Optional[_Union[_state_descriptor_pb2.StoreOptions, _Mapping]] = ..., states: _Optional[_Iterable[_Union[StateInfo, _Mapping]]] = ..., positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ..., epoch: _Optional[int] = ..., owned: bool = ..., watermark_ms: _Optional[int] = ..., event_clock_ms: _Optional[int] = ..., timers: _Optional[int] = ..., queued_expiries: _Optional[int] = ..., disk_bytes: _Optional[int] = ..., blocking_timer: _Optional[_Union[_operation_pb2.Event, _Mapping]] = ..., checkpoints: _Optional[_Union[CheckpointStatus, _Mapping]] = ..., last_write_ms: _Optional[int] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("kind", "state", "title", "detail", "remedy")
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    kind: str
    state: str
    title: str
    detail: str
    remedy: str
    def __init__(self, kind: _Optional[str] = ..., state: _Optional[str] = ..., title: _Optional[str] = ..., detail: _Optional[str] = ..., remedy: _Optional[str] = ...) -> None: ...

class CheckpointStatus(_message.Message):
    __slots__ = ("age_ms", "behind", "failure")
    AGE_MS_FIELD_NUMBER: _ClassVar[int]
    BEHIND_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    age_ms: int
    behind: bool
    failure: _operation_pb2.Failure
    def __init__(self, age_ms: _Optional[int] = ..., behind: bool = ..., failure: _Optional[_Union[_operation_pb2.Failure, _Mapping]] = ...) -> None: ...

class StateInfo(_message.Message):
    __slots__ = ("state", "entries", "size_bytes", "entries_cleaned_up", "cleanup_lag_ms")
    STATE_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_CLEANED_UP_FIELD_NUMBER: _ClassVar[int]
    CLEANUP_LAG_MS_FIELD_NUMBER: _ClassVar[int]
    state: _state_descriptor_pb2.StateDescriptor
    entries: int
    size_bytes: int
    entries_cleaned_up: int
    cleanup_lag_ms: int
    def __init__(self, state: _Optional[_Union[_state_descriptor_pb2.StateDescriptor, _Mapping]] = ..., entries: _Optional[int] = ..., size_bytes: _Optional[int] = ..., entries_cleaned_up: _Optional[int] = ..., cleanup_lag_ms: _Optional[int] = ...) -> None: ...

class DescribeSkewRequest(_message.Message):
    __slots__ = ("store", "state")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ...) -> None: ...

class DescribeSkewResponse(_message.Message):
    __slots__ = ("operations", "hot_keys", "largest_collections", "shard_entries")
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_FIELD_NUMBER: _ClassVar[int]
    LARGEST_COLLECTIONS_FIELD_NUMBER: _ClassVar[int]
    SHARD_ENTRIES_FIELD_NUMBER: _ClassVar[int]
    operations: int
    hot_keys: _containers.RepeatedCompositeFieldContainer[HotKey]
    largest_collections: _containers.RepeatedCompositeFieldContainer[LargeCollection]
    shard_entries: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, operations: _Optional[int] = ..., hot_keys: _Optional[_Iterable[_Union[HotKey, _Mapping]]] = ..., largest_collections: _Optional[_Iterable[_Union[LargeCollection, _Mapping]]] = ..., shard_entries: _Optional[_Iterable[int]] = ...) -> None: ...

class HotKey(_message.Message):
    __slots__ = ("key", "operations")
    KEY_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    operations: int
    def __init__(self, key: _Optional[bytes] = ..., operations: _Optional[int] = ...) -> None: ...

class LargeCollection(_message.Message):
    __slots__ = ("key", "namespace", "entries", "size_bytes")
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    namespace: bytes
    entries: int
    size_bytes: int
    def __init__(self, key: _Optional[bytes] = ..., namespace: _Optional[bytes] = ..., entries: _Optional[int] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class DescribeKeyRequest(_message.Message):
    __slots__ = ("store", "key", "page_token")
    STORE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    store: str
    key: bytes
    page_token: bytes
    def __init__(self, store: _Optional[str] = ..., key: _Optional[bytes] = ..., page_token: _Optional[bytes] = ...) -> None: ...

class DescribeKeyResponse(_message.Message):
    __slots__ = ("entries", "events", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[StateEntry]
    events: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Event]
    next_page_token: bytes
    def __init__(self, entries: _Optional[_Iterable[_Union[StateEntry, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[_operation_pb2.Event, _Mapping]]] = ..., next_page_token: _Optional[bytes] = ...) -> None: ...

class StateEntry(_message.Message):
    __slots__ = ("state", "namespace", "entry")
    STATE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    state: str
    namespace: bytes
    entry: _operation_pb2.Entry
    def __init__(self, state: _Optional[str] = ..., namespace: _Optional[bytes] = ..., entry: _Optional[_Union[_operation_pb2.Entry, _Mapping]] = ...) -> None: ...

class DropStoreRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class DropStoreResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DropStateRequest(_message.Message):
    __slots__ = ("store", "state")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ...) -> None: ...

class DropStateResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RelabelStateRequest(_message.Message):
    __slots__ = ("store", "state", "codec", "map_key_codec")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CODEC_FIELD_NUMBER: _ClassVar[int]
    MAP_KEY_CODEC_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    codec: str
    map_key_codec: str
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ..., codec: _Optional[str] = ..., map_key_codec: _Optional[str] = ...) -> None: ...

class RelabelStateResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SweepRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class SweepResponse(_message.Message):
    __slots__ = ("entries_cleaned_up",)
    ENTRIES_CLEANED_UP_FIELD_NUMBER: _ClassVar[int]
    entries_cleaned_up: int
    def __init__(self, entries_cleaned_up: _Optional[int] = ...) -> None: ...

class CompactRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class CompactResponse(_message.Message):
    __slots__ = ("disk_bytes_before", "disk_bytes_after")
    DISK_BYTES_BEFORE_FIELD_NUMBER: _ClassVar[int]
    DISK_BYTES_AFTER_FIELD_NUMBER: _ClassVar[int]
    disk_bytes_before: int
    disk_bytes_after: int
    def __init__(self, disk_bytes_before: _Optional[int] = ..., disk_bytes_after: _Optional[int] = ...) -> None: ...

class VerifyRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class VerifyResponse(_message.Message):
    __slots__ = ("problems",)
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, problems: _Optional[_Iterable[str]] = ...) -> None: ...
