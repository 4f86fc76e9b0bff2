from ebbstore.v1 import operation_pb2 as _operation_pb2
from ebbstore.v1 import snapshot_service_pb2 as _snapshot_service_pb2
from ebbstore.v1 import state_descriptor_pb2 as _state_descriptor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class OpenRequest(_message.Message):
    __slots__ = ("store", "states", "options", "update", "read_only")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    store: str
    states: _containers.RepeatedCompositeFieldContainer[_state_descriptor_pb2.StateDescriptor]
    options: _state_descriptor_pb2.StoreOptions
    update: bool
    read_only: bool
    def __init__(self, store: _Optional[str] = ..., states: _Optional[_Iterable[_Union[_state_descriptor_pb2.StateDescriptor, _Mapping]]] = ..., options: _Optional[_Union[_state_descriptor_pb2.StoreOptions, _Mapping]] = ..., update: bool = ..., read_only: bool = ...) -> None: ...

class OpenResponse(_message.Message):
    __slots__ = ("created", "positions", "watermark_ms")
    CREATED_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    created: bool
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    watermark_ms: int
    def __init__(self, created: bool = ..., positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ..., watermark_ms: _Optional[int] = ...) -> None: ...

class GetValueRequest(_message.Message):
    __slots__ = ("store", "state", "key")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    key: bytes
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ..., key: _Optional[bytes] = ...) -> None: ...

class GetValueResponse(_message.Message):
    __slots__ = ("entry",)
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    entry: _operation_pb2.Entry
    def __init__(self, entry: _Optional[_Union[_operation_pb2.Entry, _Mapping]] = ...) -> None: ...

class PutValueRequest(_message.Message):
    __slots__ = ("store", "state", "key", "value", "event_time_ms", "ttl_ms")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EVENT_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    key: bytes
    value: bytes
    event_time_ms: int
    ttl_ms: int
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ..., key: _Optional[bytes] = ..., value: _Optional[bytes] = ..., event_time_ms: _Optional[int] = ..., ttl_ms: _Optional[int] = ...) -> None: ...

class PutValueResponse(_message.Message):
    __slots__ = ("outcome",)
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    outcome: _operation_pb2.Outcome
    def __init__(self, outcome: _Optional[_Union[_operation_pb2.Outcome, str]] = ...) -> None: ...

class ClearValueRequest(_message.Message):
    __slots__ = ("store", "state", "key")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    key: bytes
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ..., key: _Optional[bytes] = ...) -> None: ...

class ClearValueResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ExecuteRequest(_message.Message):
    __slots__ = ("store", "operations")
    STORE_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    store: str
    operations: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Operation]
    def __init__(self, store: _Optional[str] = ..., operations: _Optional[_Iterable[_Union[_operation_pb2.Operation, _Mapping]]] = ...) -> None: ...

class ExecuteResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[_operation_pb2.Result, _Mapping]]] = ...) -> None: ...

class PipelineRequest(_message.Message):
    __slots__ = ("store", "operations")
    STORE_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    store: str
    operations: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Operation]
    def __init__(self, store: _Optional[str] = ..., operations: _Optional[_Iterable[_Union[_operation_pb2.Operation, _Mapping]]] = ...) -> None: ...

class PipelineResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[_operation_pb2.Result, _Mapping]]] = ...) -> None: ...

class OwnRequest(_message.Message):
    __slots__ = ("claim", "operations", "owner_id", "resume")
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    claim: OpenRequest
    operations: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Operation]
    owner_id: bytes
    resume: bool
    def __init__(self, claim: _Optional[_Union[OpenRequest, _Mapping]] = ..., operations: _Optional[_Iterable[_Union[_operation_pb2.Operation, _Mapping]]] = ..., owner_id: _Optional[bytes] = ..., resume: bool = ...) -> None: ...

class OwnResponse(_message.Message):
    __slots__ = ("claim", "results")
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    claim: Claim
    results: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Result]
    def __init__(self, claim: _Optional[_Union[Claim, _Mapping]] = ..., results: _Optional[_Iterable[_Union[_operation_pb2.Result, _Mapping]]] = ...) -> None: ...

class Claim(_message.Message):
    __slots__ = ("epoch", "positions", "watermark_ms")
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    epoch: int
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    watermark_ms: int
    def __init__(self, epoch: _Optional[int] = ..., positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ..., watermark_ms: _Optional[int] = ...) -> None: ...

class WatchEventsRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class WatchEventsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ScanRequest(_message.Message):
    __slots__ = ("store", "state", "key_prefix", "limit", "page_token", "declared")
    STORE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    KEY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DECLARED_FIELD_NUMBER: _ClassVar[int]
    store: str
    state: str
    key_prefix: bytes
    limit: int
    page_token: bytes
    declared: _state_descriptor_pb2.StateDescriptor
    def __init__(self, store: _Optional[str] = ..., state: _Optional[str] = ..., key_prefix: _Optional[bytes] = ..., limit: _Optional[int] = ..., page_token: _Optional[bytes] = ..., declared: _Optional[_Union[_state_descriptor_pb2.StateDescriptor, _Mapping]] = ...) -> None: ...

class ScanResponse(_message.Message):
    __slots__ = ("entries", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[KeyedEntry]
    next_page_token: bytes
    def __init__(self, entries: _Optional[_Iterable[_Union[KeyedEntry, _Mapping]]] = ..., next_page_token: _Optional[bytes] = ...) -> None: ...

class KeyedEntry(_message.Message):
    __slots__ = ("key", "namespace", "entry")
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    namespace: bytes
    entry: _operation_pb2.Entry
    def __init__(self, key: _Optional[bytes] = ..., namespace: _Optional[bytes] = ..., entry: _Optional[_Union[_operation_pb2.Entry, _Mapping]] = ...) -> None: ...

class LookupRequest(_message.Message):
    __slots__ = ("stores", "partitioner", "operations")
    STORES_FIELD_NUMBER: _ClassVar[int]
    PARTITIONER_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    stores: _containers.RepeatedScalarFieldContainer[str]
    partitioner: _snapshot_service_pb2.Partitioner
    operations: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Operation]
    def __init__(self, stores: _Optional[_Iterable[str]] = ..., partitioner: _Optional[_Union[_snapshot_service_pb2.Partitioner, str]] = ..., operations: _Optional[_Iterable[_Union[_operation_pb2.Operation, _Mapping]]] = ...) -> None: ...

class LookupResponse(_message.Message):
    __slots__ = ("results", "epochs")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Result]
    epochs: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, results: _Optional[_Iterable[_Union[_operation_pb2.Result, _Mapping]]] = ..., epochs: _Optional[_Iterable[int]] = ...) -> None: ...
