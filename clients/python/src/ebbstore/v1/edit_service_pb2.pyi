from ebbstore.v1 import operation_pb2 as _operation_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EditRequest(_message.Message):
    __slots__ = ("store", "put", "delete", "counter", "erase_key", "delete_timer", "ttl", "position", "watermark", "release")
    STORE_FIELD_NUMBER: _ClassVar[int]
    PUT_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    COUNTER_FIELD_NUMBER: _ClassVar[int]
    ERASE_KEY_FIELD_NUMBER: _ClassVar[int]
    DELETE_TIMER_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    WATERMARK_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    store: str
    put: PutEdit
    delete: DeleteEdit
    counter: CounterEdit
    erase_key: EraseKeyEdit
    delete_timer: DeleteTimerEdit
    ttl: TtlEdit
    position: PositionEdit
    watermark: WatermarkEdit
    release: ReleaseEdit
    def __init__(self, store: _Optional[str] = ..., put: _Optional[_Union[PutEdit, _Mapping]] = ..., delete: _Optional[_Union[DeleteEdit, _Mapping]] = ..., counter: _Optional[_Union[CounterEdit, _Mapping]] = ..., erase_key: _Optional[_Union[EraseKeyEdit, _Mapping]] = ..., delete_timer: _Optional[_Union[DeleteTimerEdit, _Mapping]] = ..., ttl: _Optional[_Union[TtlEdit, _Mapping]] = ..., position: _Optional[_Union[PositionEdit, _Mapping]] = ..., watermark: _Optional[_Union[WatermarkEdit, _Mapping]] = ..., release: _Optional[_Union[ReleaseEdit, _Mapping]] = ...) -> None: ...

class EditTarget(_message.Message):
    __slots__ = ("state", "key", "namespace", "map_key", "event_time_ms", "ttl_ms")
    STATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    EVENT_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    state: str
    key: bytes
    namespace: bytes
    map_key: bytes
    event_time_ms: int
    ttl_ms: int
    def __init__(self, state: _Optional[str] = ..., key: _Optional[bytes] = ..., namespace: _Optional[bytes] = ..., map_key: _Optional[bytes] = ..., event_time_ms: _Optional[int] = ..., ttl_ms: _Optional[int] = ...) -> None: ...

class PutEdit(_message.Message):
    __slots__ = ("target", "value", "if_absent")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    IF_ABSENT_FIELD_NUMBER: _ClassVar[int]
    target: EditTarget
    value: bytes
    if_absent: bool
    def __init__(self, target: _Optional[_Union[EditTarget, _Mapping]] = ..., value: _Optional[bytes] = ..., if_absent: bool = ...) -> None: ...

class DeleteEdit(_message.Message):
    __slots__ = ("target",)
    TARGET_FIELD_NUMBER: _ClassVar[int]
    target: EditTarget
    def __init__(self, target: _Optional[_Union[EditTarget, _Mapping]] = ...) -> None: ...

class CounterEdit(_message.Message):
    __slots__ = ("target", "int64_value", "double_value", "stats", "add")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    INT64_VALUE_FIELD_NUMBER: _ClassVar[int]
    DOUBLE_VALUE_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    ADD_FIELD_NUMBER: _ClassVar[int]
    target: EditTarget
    int64_value: int
    double_value: float
    stats: _operation_pb2.Stats
    add: bool
    def __init__(self, target: _Optional[_Union[EditTarget, _Mapping]] = ..., int64_value: _Optional[int] = ..., double_value: _Optional[float] = ..., stats: _Optional[_Union[_operation_pb2.Stats, _Mapping]] = ..., add: bool = ...) -> None: ...

class EraseKeyEdit(_message.Message):
    __slots__ = ("key",)
    KEY_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    def __init__(self, key: _Optional[bytes] = ...) -> None: ...

class DeleteTimerEdit(_message.Message):
    __slots__ = ("key", "namespace", "timer")
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TIMER_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    namespace: bytes
    timer: _operation_pb2.Timer
    def __init__(self, key: _Optional[bytes] = ..., namespace: _Optional[bytes] = ..., timer: _Optional[_Union[_operation_pb2.Timer, _Mapping]] = ...) -> None: ...

class TtlEdit(_message.Message):
    __slots__ = ("state", "ttl_ms")
    STATE_FIELD_NUMBER: _ClassVar[int]
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    state: str
    ttl_ms: int
    def __init__(self, state: _Optional[str] = ..., ttl_ms: _Optional[int] = ...) -> None: ...

class PositionEdit(_message.Message):
    __slots__ = ("source", "offset", "new_log", "create")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    NEW_LOG_FIELD_NUMBER: _ClassVar[int]
    CREATE_FIELD_NUMBER: _ClassVar[int]
    source: str
    offset: int
    new_log: bool
    create: bool
    def __init__(self, source: _Optional[str] = ..., offset: _Optional[int] = ..., new_log: bool = ..., create: bool = ...) -> None: ...

class WatermarkEdit(_message.Message):
    __slots__ = ("input", "time_ms", "idle")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    input: str
    time_ms: int
    idle: _operation_pb2.Idle
    def __init__(self, input: _Optional[str] = ..., time_ms: _Optional[int] = ..., idle: _Optional[_Union[_operation_pb2.Idle, _Mapping]] = ...) -> None: ...

class ReleaseEdit(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class EditResponse(_message.Message):
    __slots__ = ("result", "pending_watermark_ms", "checkpoint_failure")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    PENDING_WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FAILURE_FIELD_NUMBER: _ClassVar[int]
    result: _operation_pb2.Result
    pending_watermark_ms: int
    checkpoint_failure: _operation_pb2.Failure
    def __init__(self, result: _Optional[_Union[_operation_pb2.Result, _Mapping]] = ..., pending_watermark_ms: _Optional[int] = ..., checkpoint_failure: _Optional[_Union[_operation_pb2.Failure, _Mapping]] = ...) -> None: ...

class ListTimersRequest(_message.Message):
    __slots__ = ("store", "due", "limit", "page_token")
    STORE_FIELD_NUMBER: _ClassVar[int]
    DUE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    store: str
    due: bool
    limit: int
    page_token: bytes
    def __init__(self, store: _Optional[str] = ..., due: bool = ..., limit: _Optional[int] = ..., page_token: _Optional[bytes] = ...) -> None: ...

class ListTimersResponse(_message.Message):
    __slots__ = ("timers", "next_page_token")
    TIMERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    timers: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Event]
    next_page_token: bytes
    def __init__(self, timers: _Optional[_Iterable[_Union[_operation_pb2.Event, _Mapping]]] = ..., next_page_token: _Optional[bytes] = ...) -> None: ...
