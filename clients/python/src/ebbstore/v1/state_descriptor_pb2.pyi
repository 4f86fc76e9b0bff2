from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WindowType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    WINDOW_TYPE_UNSPECIFIED: _ClassVar[WindowType]
    WINDOW_TYPE_TUMBLING: _ClassVar[WindowType]
    WINDOW_TYPE_HOPPING: _ClassVar[WindowType]
    WINDOW_TYPE_SESSION: _ClassVar[WindowType]
    WINDOW_TYPE_ROLLING: _ClassVar[WindowType]

class Reducer(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REDUCER_UNSPECIFIED: _ClassVar[Reducer]
    REDUCER_SUM: _ClassVar[Reducer]
    REDUCER_MIN: _ClassVar[Reducer]
    REDUCER_MAX: _ClassVar[Reducer]

class NumberType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NUMBER_TYPE_UNSPECIFIED: _ClassVar[NumberType]
    NUMBER_TYPE_INT64: _ClassVar[NumberType]
    NUMBER_TYPE_DOUBLE: _ClassVar[NumberType]

class UpdateType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UPDATE_TYPE_UNSPECIFIED: _ClassVar[UpdateType]
    UPDATE_TYPE_ON_CREATE_AND_WRITE: _ClassVar[UpdateType]
    UPDATE_TYPE_ON_READ_AND_WRITE: _ClassVar[UpdateType]
    UPDATE_TYPE_ON_CREATE: _ClassVar[UpdateType]

class Visibility(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VISIBILITY_UNSPECIFIED: _ClassVar[Visibility]
    VISIBILITY_NEVER_RETURN_EXPIRED: _ClassVar[Visibility]
    VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP: _ClassVar[Visibility]

class TimeDomain(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TIME_DOMAIN_UNSPECIFIED: _ClassVar[TimeDomain]
    TIME_DOMAIN_PROCESSING: _ClassVar[TimeDomain]
    TIME_DOMAIN_EVENT: _ClassVar[TimeDomain]

class Scope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCOPE_UNSPECIFIED: _ClassVar[Scope]
    SCOPE_KEYED: _ClassVar[Scope]
    SCOPE_OPERATOR_SPLIT: _ClassVar[Scope]
    SCOPE_OPERATOR_UNION: _ClassVar[Scope]
    SCOPE_BROADCAST: _ClassVar[Scope]
WINDOW_TYPE_UNSPECIFIED: WindowType
WINDOW_TYPE_TUMBLING: WindowType
WINDOW_TYPE_HOPPING: WindowType
WINDOW_TYPE_SESSION: WindowType
WINDOW_TYPE_ROLLING: WindowType
REDUCER_UNSPECIFIED: Reducer
REDUCER_SUM: Reducer
REDUCER_MIN: Reducer
REDUCER_MAX: Reducer
NUMBER_TYPE_UNSPECIFIED: NumberType
NUMBER_TYPE_INT64: NumberType
NUMBER_TYPE_DOUBLE: NumberType
UPDATE_TYPE_UNSPECIFIED: UpdateType
UPDATE_TYPE_ON_CREATE_AND_WRITE: UpdateType
UPDATE_TYPE_ON_READ_AND_WRITE: UpdateType
UPDATE_TYPE_ON_CREATE: UpdateType
VISIBILITY_UNSPECIFIED: Visibility
VISIBILITY_NEVER_RETURN_EXPIRED: Visibility
VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP: Visibility
TIME_DOMAIN_UNSPECIFIED: TimeDomain
TIME_DOMAIN_PROCESSING: TimeDomain
TIME_DOMAIN_EVENT: TimeDomain
SCOPE_UNSPECIFIED: Scope
SCOPE_KEYED: Scope
SCOPE_OPERATOR_SPLIT: Scope
SCOPE_OPERATOR_UNION: Scope
SCOPE_BROADCAST: Scope

class StateDescriptor(_message.Message):
    __slots__ = ("name", "value", "list", "map", "reducing", "aggregating", "ttl", "time_domain", "scope", "notify_on_expiry", "codec", "map_key_codec", "window", "expires_whole")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LIST_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    REDUCING_FIELD_NUMBER: _ClassVar[int]
    AGGREGATING_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    TIME_DOMAIN_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    NOTIFY_ON_EXPIRY_FIELD_NUMBER: _ClassVar[int]
    CODEC_FIELD_NUMBER: _ClassVar[int]
    MAP_KEY_CODEC_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_WHOLE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: ValueKind
    list: ListKind
    map: MapKind
    reducing: ReducingKind
    aggregating: AggregatingKind
    ttl: TtlConfig
    time_domain: TimeDomain
    scope: Scope
    notify_on_expiry: bool
    codec: str
    map_key_codec: str
    window: Windowing
    expires_whole: bool
    def __init__(self, name: _Optional[str] = ..., value: _Optional[_Union[ValueKind, _Mapping]] = ..., list: _Optional[_Union[ListKind, _Mapping]] = ..., map: _Optional[_Union[MapKind, _Mapping]] = ..., reducing: _Optional[_Union[ReducingKind, _Mapping]] = ..., aggregating: _Optional[_Union[AggregatingKind, _Mapping]] = ..., ttl: _Optional[_Union[TtlConfig, _Mapping]] = ..., time_domain: _Optional[_Union[TimeDomain, str]] = ..., scope: _Optional[_Union[Scope, str]] = ..., notify_on_expiry: bool = ..., codec: _Optional[str] = ..., map_key_codec: _Optional[str] = ..., window: _Optional[_Union[Windowing, _Mapping]] = ..., expires_whole: bool = ...) -> None: ...

class Windowing(_message.Message):
    __slots__ = ("type", "size_ms", "slide_ms", "offset_ms", "allowed_lateness_ms")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SIZE_MS_FIELD_NUMBER: _ClassVar[int]
    SLIDE_MS_FIELD_NUMBER: _ClassVar[int]
    OFFSET_MS_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_LATENESS_MS_FIELD_NUMBER: _ClassVar[int]
    type: WindowType
    size_ms: int
    slide_ms: int
    offset_ms: int
    allowed_lateness_ms: int
    def __init__(self, type: _Optional[_Union[WindowType, str]] = ..., size_ms: _Optional[int] = ..., slide_ms: _Optional[int] = ..., offset_ms: _Optional[int] = ..., allowed_lateness_ms: _Optional[int] = ...) -> None: ...

class ValueKind(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListKind(_message.Message):
    __slots__ = ("max_length",)
    MAX_LENGTH_FIELD_NUMBER: _ClassVar[int]
    max_length: int
    def __init__(self, max_length: _Optional[int] = ...) -> None: ...

class MapKind(_message.Message):
    __slots__ = ("reducing",)
    REDUCING_FIELD_NUMBER: _ClassVar[int]
    reducing: ReducingKind
    def __init__(self, reducing: _Optional[_Union[ReducingKind, _Mapping]] = ...) -> None: ...

class ReducingKind(_message.Message):
    __slots__ = ("reducer", "number_type")
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    NUMBER_TYPE_FIELD_NUMBER: _ClassVar[int]
    reducer: Reducer
    number_type: NumberType
    def __init__(self, reducer: _Optional[_Union[Reducer, str]] = ..., number_type: _Optional[_Union[NumberType, str]] = ...) -> None: ...

class AggregatingKind(_message.Message):
    __slots__ = ("stats", "decay")
    STATS_FIELD_NUMBER: _ClassVar[int]
    DECAY_FIELD_NUMBER: _ClassVar[int]
    stats: StatsAggregator
    decay: DecayAggregator
    def __init__(self, stats: _Optional[_Union[StatsAggregator, _Mapping]] = ..., decay: _Optional[_Union[DecayAggregator, _Mapping]] = ...) -> None: ...

class StatsAggregator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DecayAggregator(_message.Message):
    __slots__ = ("half_life_ms",)
    HALF_LIFE_MS_FIELD_NUMBER: _ClassVar[int]
    half_life_ms: int
    def __init__(self, half_life_ms: _Optional[int] = ...) -> None: ...

class TtlConfig(_message.Message):
    __slots__ = ("ttl_ms", "update_type", "visibility", "cleanup")
    TTL_MS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_TYPE_FIELD_NUMBER: _ClassVar[int]
    VISIBILITY_FIELD_NUMBER: _ClassVar[int]
    CLEANUP_FIELD_NUMBER: _ClassVar[int]
    ttl_ms: int
    update_type: UpdateType
    visibility: Visibility
    cleanup: Cleanup
    def __init__(self, ttl_ms: _Optional[int] = ..., update_type: _Optional[_Union[UpdateType, str]] = ..., visibility: _Optional[_Union[Visibility, str]] = ..., cleanup: _Optional[_Union[Cleanup, _Mapping]] = ...) -> None: ...

class Cleanup(_message.Message):
    __slots__ = ("disable_background", "keep_expired_in_snapshots", "incremental_entries")
    DISABLE_BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    KEEP_EXPIRED_IN_SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    INCREMENTAL_ENTRIES_FIELD_NUMBER: _ClassVar[int]
    disable_background: bool
    keep_expired_in_snapshots: bool
    incremental_entries: int
    def __init__(self, disable_background: bool = ..., keep_expired_in_snapshots: bool = ..., incremental_entries: _Optional[int] = ...) -> None: ...

class StoreOptions(_message.Message):
    __slots__ = ("watermark_inputs", "manual_clock")
    WATERMARK_INPUTS_FIELD_NUMBER: _ClassVar[int]
    MANUAL_CLOCK_FIELD_NUMBER: _ClassVar[int]
    watermark_inputs: _containers.RepeatedScalarFieldContainer[str]
    manual_clock: bool
    def __init__(self, watermark_inputs: _Optional[_Iterable[str]] = ..., manual_clock: bool = ...) -> None: ...
