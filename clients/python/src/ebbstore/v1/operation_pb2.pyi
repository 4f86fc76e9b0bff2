from ebbstore.v1 import state_descriptor_pb2 as _state_descriptor_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_EXISTS: _ClassVar[Outcome]
    OUTCOME_LATE: _ClassVar[Outcome]
    OUTCOME_ABSENT: _ClassVar[Outcome]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_EXISTS: Outcome
OUTCOME_LATE: Outcome
OUTCOME_ABSENT: Outcome

class Operation(_message.Message):
    __slots__ = ("state", "key", "namespace", "event_time_ms", "ttl_ms", "peek", "declared", "get", "put", "add", "append", "range", "replace", "remove", "clear", "expect", "touch", "set_timer", "delete_timer", "poll_events", "ack_events", "advance_watermark", "set_clock", "set_position", "commit", "rollback", "erase_key")
    STATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    EVENT_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    PEEK_FIELD_NUMBER: _ClassVar[int]
    DECLARED_FIELD_NUMBER: _ClassVar[int]
    GET_FIELD_NUMBER: _ClassVar[int]
    PUT_FIELD_NUMBER: _ClassVar[int]
    ADD_FIELD_NUMBER: _ClassVar[int]
    APPEND_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    CLEAR_FIELD_NUMBER: _ClassVar[int]
    EXPECT_FIELD_NUMBER: _ClassVar[int]
    TOUCH_FIELD_NUMBER: _ClassVar[int]
    SET_TIMER_FIELD_NUMBER: _ClassVar[int]
    DELETE_TIMER_FIELD_NUMBER: _ClassVar[int]
    POLL_EVENTS_FIELD_NUMBER: _ClassVar[int]
    ACK_EVENTS_FIELD_NUMBER: _ClassVar[int]
    ADVANCE_WATERMARK_FIELD_NUMBER: _ClassVar[int]
    SET_CLOCK_FIELD_NUMBER: _ClassVar[int]
    SET_POSITION_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_FIELD_NUMBER: _ClassVar[int]
    ERASE_KEY_FIELD_NUMBER: _ClassVar[int]
    state: str
    key: bytes
    namespace: bytes
    event_time_ms: int
    ttl_ms: int
    peek: bool
    declared: _state_descriptor_pb2.StateDescriptor
    get: Get
    put: Put
    add: Add
    append: Append
    range: Range
    replace: Replace
    remove: Remove
    clear: Clear
    expect: Expect
    touch: Touch
    set_timer: Timer
    delete_timer: Timer
    poll_events: PollEvents
    ack_events: AckEvents
    advance_watermark: AdvanceWatermark
    set_clock: SetClock
    set_position: SetPosition
    commit: Commit
    rollback: Rollback
    erase_key: EraseKey
    def __init__(self, state: _Optional[str] = ..., key: _Optional[bytes] = ..., namespace: _Optional[bytes] = ..., event_time_ms: _Optional[int] = ..., ttl_ms: _Optional[int] = ..., peek: bool = ..., declared: _Optional[_Union[_state_descriptor_pb2.StateDescriptor, _Mapping]] = ..., get: _Optional[_Union[Get, _Mapping]] = ..., put: _Optional[_Union[Put, _Mapping]] = ..., add: _Optional[_Union[Add, _Mapping]] = ..., append: _Optional[_Union[Append, _Mapping]] = ..., range: _Optional[_Union[Range, _Mapping]] = ..., replace: _Optional[_Union[Replace, _Mapping]] = ..., remove: _Optional[_Union[Remove, _Mapping]] = ..., clear: _Optional[_Union[Clear, _Mapping]] = ..., expect: _Optional[_Union[Expect, _Mapping]] = ..., touch: _Optional[_Union[Touch, _Mapping]] = ..., set_timer: _Optional[_Union[Timer, _Mapping]] = ..., delete_timer: _Optional[_Union[Timer, _Mapping]] = ..., poll_events: _Optional[_Union[PollEvents, _Mapping]] = ..., ack_events: _Optional[_Union[AckEvents, _Mapping]] = ..., advance_watermark: _Optional[_Union[AdvanceWatermark, _Mapping]] = ..., set_clock: _Optional[_Union[SetClock, _Mapping]] = ..., set_position: _Optional[_Union[SetPosition, _Mapping]] = ..., commit: _Optional[_Union[Commit, _Mapping]] = ..., rollback: _Optional[_Union[Rollback, _Mapping]] = ..., erase_key: _Optional[_Union[EraseKey, _Mapping]] = ...) -> None: ...

class Get(_message.Message):
    __slots__ = ("map_key",)
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    map_key: bytes
    def __init__(self, map_key: _Optional[bytes] = ...) -> None: ...

class Put(_message.Message):
    __slots__ = ("value", "map_key", "if_absent", "if_newer")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    IF_ABSENT_FIELD_NUMBER: _ClassVar[int]
    IF_NEWER_FIELD_NUMBER: _ClassVar[int]
    value: bytes
    map_key: bytes
    if_absent: bool
    if_newer: bool
    def __init__(self, value: _Optional[bytes] = ..., map_key: _Optional[bytes] = ..., if_absent: bool = ..., if_newer: bool = ...) -> None: ...

class Add(_message.Message):
    __slots__ = ("int64_value", "double_value", "map_key")
    INT64_VALUE_FIELD_NUMBER: _ClassVar[int]
    DOUBLE_VALUE_FIELD_NUMBER: _ClassVar[int]
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    int64_value: int
    double_value: float
    map_key: bytes
    def __init__(self, int64_value: _Optional[int] = ..., double_value: _Optional[float] = ..., map_key: _Optional[bytes] = ...) -> None: ...

class Append(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, values: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Replace(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, values: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("from_map_key", "to_map_key", "reverse", "limit", "page_token", "count_only", "from_time_ms", "to_time_ms")
    FROM_MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    TO_MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    REVERSE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    COUNT_ONLY_FIELD_NUMBER: _ClassVar[int]
    FROM_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    TO_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    from_map_key: bytes
    to_map_key: bytes
    reverse: bool
    limit: int
    page_token: bytes
    count_only: bool
    from_time_ms: int
    to_time_ms: int
    def __init__(self, from_map_key: _Optional[bytes] = ..., to_map_key: _Optional[bytes] = ..., reverse: bool = ..., limit: _Optional[int] = ..., page_token: _Optional[bytes] = ..., count_only: bool = ..., from_time_ms: _Optional[int] = ..., to_time_ms: _Optional[int] = ...) -> None: ...

class Remove(_message.Message):
    __slots__ = ("map_key",)
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    map_key: bytes
    def __init__(self, map_key: _Optional[bytes] = ...) -> None: ...

class Clear(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Expect(_message.Message):
    __slots__ = ("map_key", "value")
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    map_key: bytes
    value: bytes
    def __init__(self, map_key: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class Touch(_message.Message):
    __slots__ = ("map_key",)
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    map_key: bytes
    def __init__(self, map_key: _Optional[bytes] = ...) -> None: ...

class Timer(_message.Message):
    __slots__ = ("time_domain", "time_ms")
    TIME_DOMAIN_FIELD_NUMBER: _ClassVar[int]
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    time_domain: _state_descriptor_pb2.TimeDomain
    time_ms: int
    def __init__(self, time_domain: _Optional[_Union[_state_descriptor_pb2.TimeDomain, str]] = ..., time_ms: _Optional[int] = ...) -> None: ...

class PollEvents(_message.Message):
    __slots__ = ("limit",)
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    limit: int
    def __init__(self, limit: _Optional[int] = ...) -> None: ...

class AckEvents(_message.Message):
    __slots__ = ("tokens",)
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    tokens: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, tokens: _Optional[_Iterable[bytes]] = ...) -> None: ...

class AdvanceWatermark(_message.Message):
    __slots__ = ("input", "time_ms", "idle")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    IDLE_FIELD_NUMBER: _ClassVar[int]
    input: str
    time_ms: int
    idle: Idle
    def __init__(self, input: _Optional[str] = ..., time_ms: _Optional[int] = ..., idle: _Optional[_Union[Idle, _Mapping]] = ...) -> None: ...

class Idle(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SetClock(_message.Message):
    __slots__ = ("time_ms",)
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    time_ms: int
    def __init__(self, time_ms: _Optional[int] = ...) -> None: ...

class SetPosition(_message.Message):
    __slots__ = ("source", "offset", "expected_offset")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_OFFSET_FIELD_NUMBER: _ClassVar[int]
    source: str
    offset: int
    expected_offset: int
    def __init__(self, source: _Optional[str] = ..., offset: _Optional[int] = ..., expected_offset: _Optional[int] = ...) -> None: ...

class Commit(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Rollback(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class EraseKey(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Erased(_message.Message):
    __slots__ = ("entries", "timers", "more")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    TIMERS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    entries: int
    timers: int
    more: bool
    def __init__(self, entries: _Optional[int] = ..., timers: _Optional[int] = ..., more: bool = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("entry", "page", "events", "outcome", "failure", "clocks", "erased", "as_of_ms")
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    CLOCKS_FIELD_NUMBER: _ClassVar[int]
    ERASED_FIELD_NUMBER: _ClassVar[int]
    AS_OF_MS_FIELD_NUMBER: _ClassVar[int]
    entry: Entry
    page: Page
    events: Events
    outcome: Outcome
    failure: Failure
    clocks: Clocks
    erased: Erased
    as_of_ms: int
    def __init__(self, entry: _Optional[_Union[Entry, _Mapping]] = ..., page: _Optional[_Union[Page, _Mapping]] = ..., events: _Optional[_Union[Events, _Mapping]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., clocks: _Optional[_Union[Clocks, _Mapping]] = ..., erased: _Optional[_Union[Erased, _Mapping]] = ..., as_of_ms: _Optional[int] = ...) -> None: ...

class Clocks(_message.Message):
    __slots__ = ("watermark_ms", "event_clock_ms", "events_due")
    WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    EVENT_CLOCK_MS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_DUE_FIELD_NUMBER: _ClassVar[int]
    watermark_ms: int
    event_clock_ms: int
    events_due: bool
    def __init__(self, watermark_ms: _Optional[int] = ..., event_clock_ms: _Optional[int] = ..., events_due: bool = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("value", "int64_value", "double_value", "stats", "map_key", "timestamp_ms", "expires_at_ms", "window")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    INT64_VALUE_FIELD_NUMBER: _ClassVar[int]
    DOUBLE_VALUE_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    MAP_KEY_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_MS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_MS_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    value: bytes
    int64_value: int
    double_value: float
    stats: Stats
    map_key: bytes
    timestamp_ms: int
    expires_at_ms: int
    window: Bounds
    def __init__(self, value: _Optional[bytes] = ..., int64_value: _Optional[int] = ..., double_value: _Optional[float] = ..., stats: _Optional[_Union[Stats, _Mapping]] = ..., map_key: _Optional[bytes] = ..., timestamp_ms: _Optional[int] = ..., expires_at_ms: _Optional[int] = ..., window: _Optional[_Union[Bounds, _Mapping]] = ...) -> None: ...

class Bounds(_message.Message):
    __slots__ = ("start_ms", "end_ms")
    START_MS_FIELD_NUMBER: _ClassVar[int]
    END_MS_FIELD_NUMBER: _ClassVar[int]
    start_ms: int
    end_ms: int
    def __init__(self, start_ms: _Optional[int] = ..., end_ms: _Optional[int] = ...) -> None: ...

class Stats(_message.Message):
    __slots__ = ("count", "sum", "min", "max", "mean", "variance")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SUM_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_FIELD_NUMBER: _ClassVar[int]
    count: int
    sum: float
    min: float
    max: float
    mean: float
    variance: float
    def __init__(self, count: _Optional[int] = ..., sum: _Optional[float] = ..., min: _Optional[float] = ..., max: _Optional[float] = ..., mean: _Optional[float] = ..., variance: _Optional[float] = ...) -> None: ...

class Page(_message.Message):
    __slots__ = ("entries", "count", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    count: int
    next_page_token: bytes
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., count: _Optional[int] = ..., next_page_token: _Optional[bytes] = ...) -> None: ...

class Events(_message.Message):
    __slots__ = ("events", "more")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    more: bool
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., more: bool = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("token", "key", "namespace", "timer", "expiry", "window")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TIMER_FIELD_NUMBER: _ClassVar[int]
    EXPIRY_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    token: bytes
    key: bytes
    namespace: bytes
    timer: Timer
    expiry: Expiry
    window: ClosedWindow
    def __init__(self, token: _Optional[bytes] = ..., key: _Optional[bytes] = ..., namespace: _Optional[bytes] = ..., timer: _Optional[_Union[Timer, _Mapping]] = ..., expiry: _Optional[_Union[Expiry, _Mapping]] = ..., window: _Optional[_Union[ClosedWindow, _Mapping]] = ...) -> None: ...

class ClosedWindow(_message.Message):
    __slots__ = ("state", "bounds", "entries", "late")
    STATE_FIELD_NUMBER: _ClassVar[int]
    BOUNDS_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    state: str
    bounds: Bounds
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    late: bool
    def __init__(self, state: _Optional[str] = ..., bounds: _Optional[_Union[Bounds, _Mapping]] = ..., entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., late: bool = ...) -> None: ...

class Expiry(_message.Message):
    __slots__ = ("state", "entry")
    STATE_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    state: str
    entry: Entry
    def __init__(self, state: _Optional[str] = ..., entry: _Optional[_Union[Entry, _Mapping]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("code", "reason", "message", "metadata")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    code: int
    reason: str
    message: str
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ("source", "offset", "log_id", "log_epoch")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LOG_ID_FIELD_NUMBER: _ClassVar[int]
    LOG_EPOCH_FIELD_NUMBER: _ClassVar[int]
    source: str
    offset: int
    log_id: str
    log_epoch: int
    def __init__(self, source: _Optional[str] = ..., offset: _Optional[int] = ..., log_id: _Optional[str] = ..., log_epoch: _Optional[int] = ...) -> None: ...
