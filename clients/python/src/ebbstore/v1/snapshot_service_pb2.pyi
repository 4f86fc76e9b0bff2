from ebbstore.v1 import operation_pb2 as _operation_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Partitioner(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PARTITIONER_UNSPECIFIED: _ClassVar[Partitioner]
    PARTITIONER_MURMUR2: _ClassVar[Partitioner]
    PARTITIONER_CRC32: _ClassVar[Partitioner]
PARTITIONER_UNSPECIFIED: Partitioner
PARTITIONER_MURMUR2: Partitioner
PARTITIONER_CRC32: Partitioner

class SnapshotRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class SnapshotResponse(_message.Message):
    __slots__ = ("chunk",)
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    def __init__(self, chunk: _Optional[bytes] = ...) -> None: ...

class RestoreRequest(_message.Message):
    __slots__ = ("target", "chunk", "finish")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    FINISH_FIELD_NUMBER: _ClassVar[int]
    target: RestoreTarget
    chunk: bytes
    finish: Finish
    def __init__(self, target: _Optional[_Union[RestoreTarget, _Mapping]] = ..., chunk: _Optional[bytes] = ..., finish: _Optional[_Union[Finish, _Mapping]] = ...) -> None: ...

class Finish(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RestoreTarget(_message.Message):
    __slots__ = ("store", "replace", "partition", "positions")
    STORE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    store: str
    replace: bool
    partition: Partition
    positions: Positions
    def __init__(self, store: _Optional[str] = ..., replace: bool = ..., partition: _Optional[_Union[Partition, _Mapping]] = ..., positions: _Optional[_Union[Positions, _Mapping]] = ...) -> None: ...

class Positions(_message.Message):
    __slots__ = ("positions",)
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    def __init__(self, positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ...) -> None: ...

class Partition(_message.Message):
    __slots__ = ("index", "count", "partitioner", "source_count")
    INDEX_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PARTITIONER_FIELD_NUMBER: _ClassVar[int]
    SOURCE_COUNT_FIELD_NUMBER: _ClassVar[int]
    index: int
    count: int
    partitioner: Partitioner
    source_count: int
    def __init__(self, index: _Optional[int] = ..., count: _Optional[int] = ..., partitioner: _Optional[_Union[Partitioner, str]] = ..., source_count: _Optional[int] = ...) -> None: ...

class RestoreResponse(_message.Message):
    __slots__ = ("entries", "positions")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    entries: int
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    def __init__(self, entries: _Optional[int] = ..., positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ...) -> None: ...

class TakeCheckpointRequest(_message.Message):
    __slots__ = ("store", "savepoint")
    STORE_FIELD_NUMBER: _ClassVar[int]
    SAVEPOINT_FIELD_NUMBER: _ClassVar[int]
    store: str
    savepoint: bool
    def __init__(self, store: _Optional[str] = ..., savepoint: bool = ...) -> None: ...

class TakeCheckpointResponse(_message.Message):
    __slots__ = ("checkpoint",)
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    checkpoint: Checkpoint
    def __init__(self, checkpoint: _Optional[_Union[Checkpoint, _Mapping]] = ...) -> None: ...

class Checkpoint(_message.Message):
    __slots__ = ("store", "id", "savepoint", "created_at_ms", "uploaded_bytes", "total_bytes", "positions", "current", "origin", "rescued")
    STORE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    SAVEPOINT_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_MS_FIELD_NUMBER: _ClassVar[int]
    UPLOADED_BYTES_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    RESCUED_FIELD_NUMBER: _ClassVar[int]
    store: str
    id: str
    savepoint: bool
    created_at_ms: int
    uploaded_bytes: int
    total_bytes: int
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    current: bool
    origin: Origin
    rescued: bool
    def __init__(self, store: _Optional[str] = ..., id: _Optional[str] = ..., savepoint: bool = ..., created_at_ms: _Optional[int] = ..., uploaded_bytes: _Optional[int] = ..., total_bytes: _Optional[int] = ..., positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ..., current: bool = ..., origin: _Optional[_Union[Origin, _Mapping]] = ..., rescued: bool = ...) -> None: ...

class Origin(_message.Message):
    __slots__ = ("sources", "partition")
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    sources: _containers.RepeatedCompositeFieldContainer[CheckpointRef]
    partition: Partition
    def __init__(self, sources: _Optional[_Iterable[_Union[CheckpointRef, _Mapping]]] = ..., partition: _Optional[_Union[Partition, _Mapping]] = ...) -> None: ...

class ListCheckpointsRequest(_message.Message):
    __slots__ = ("store", "page_token")
    STORE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    store: str
    page_token: bytes
    def __init__(self, store: _Optional[str] = ..., page_token: _Optional[bytes] = ...) -> None: ...

class ListCheckpointsResponse(_message.Message):
    __slots__ = ("checkpoints", "next_page_token")
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    checkpoints: _containers.RepeatedCompositeFieldContainer[Checkpoint]
    next_page_token: bytes
    def __init__(self, checkpoints: _Optional[_Iterable[_Union[Checkpoint, _Mapping]]] = ..., next_page_token: _Optional[bytes] = ...) -> None: ...

class CheckpointRef(_message.Message):
    __slots__ = ("store", "id")
    STORE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    store: str
    id: str
    def __init__(self, store: _Optional[str] = ..., id: _Optional[str] = ...) -> None: ...

class RestoreCheckpointRequest(_message.Message):
    __slots__ = ("target", "sources")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    target: RestoreTarget
    sources: _containers.RepeatedCompositeFieldContainer[CheckpointRef]
    def __init__(self, target: _Optional[_Union[RestoreTarget, _Mapping]] = ..., sources: _Optional[_Iterable[_Union[CheckpointRef, _Mapping]]] = ...) -> None: ...

class RestoreCheckpointResponse(_message.Message):
    __slots__ = ("entries", "positions")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    entries: int
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    def __init__(self, entries: _Optional[int] = ..., positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ...) -> None: ...

class DeleteCheckpointRequest(_message.Message):
    __slots__ = ("checkpoint",)
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    checkpoint: CheckpointRef
    def __init__(self, checkpoint: _Optional[_Union[CheckpointRef, _Mapping]] = ...) -> None: ...

class DeleteCheckpointResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class VerifyCheckpointRequest(_message.Message):
    __slots__ = ("checkpoint",)
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    checkpoint: CheckpointRef
    def __init__(self, checkpoint: _Optional[_Union[CheckpointRef, _Mapping]] = ...) -> None: ...

class VerifyCheckpointResponse(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: int
    def __init__(self, entries: _Optional[int] = ...) -> None: ...

class PruneCheckpointsRequest(_message.Message):
    __slots__ = ("store", "dry_run", "keep", "max_age_ms")
    STORE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_MS_FIELD_NUMBER: _ClassVar[int]
    store: str
    dry_run: bool
    keep: int
    max_age_ms: int
    def __init__(self, store: _Optional[str] = ..., dry_run: bool = ..., keep: _Optional[int] = ..., max_age_ms: _Optional[int] = ...) -> None: ...

class PruneCheckpointsResponse(_message.Message):
    __slots__ = ("ids", "freed_bytes")
    IDS_FIELD_NUMBER: _ClassVar[int]
    FREED_BYTES_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    freed_bytes: int
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., freed_bytes: _Optional[int] = ...) -> None: ...

class PurgeCheckpointsRequest(_message.Message):
    __slots__ = ("store",)
    STORE_FIELD_NUMBER: _ClassVar[int]
    store: str
    def __init__(self, store: _Optional[str] = ...) -> None: ...

class PurgeCheckpointsResponse(_message.Message):
    __slots__ = ("ids", "freed_bytes", "savepoint_ids")
    IDS_FIELD_NUMBER: _ClassVar[int]
    FREED_BYTES_FIELD_NUMBER: _ClassVar[int]
    SAVEPOINT_IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    freed_bytes: int
    savepoint_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., freed_bytes: _Optional[int] = ..., savepoint_ids: _Optional[_Iterable[str]] = ...) -> None: ...
