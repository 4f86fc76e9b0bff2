from ebbstore.v1 import operation_pb2 as _operation_pb2
from ebbstore.v1 import state_service_pb2 as _state_service_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Fault(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FAULT_UNSPECIFIED: _ClassVar[Fault]
    FAULT_THROWN: _ClassVar[Fault]
    FAULT_UNSTORABLE: _ClassVar[Fault]
    FAULT_OVERSIZED: _ClassVar[Fault]
FAULT_UNSPECIFIED: Fault
FAULT_THROWN: Fault
FAULT_UNSTORABLE: Fault
FAULT_OVERSIZED: Fault

class RunRequest(_message.Message):
    __slots__ = ("claim", "operations", "owner_id", "resume", "job", "start", "records", "reports", "delivered", "probed", "step", "stop", "marker", "outbox", "published")
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    OWNER_ID_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    DELIVERED_FIELD_NUMBER: _ClassVar[int]
    PROBED_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    MARKER_FIELD_NUMBER: _ClassVar[int]
    OUTBOX_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    claim: _state_service_pb2.OpenRequest
    operations: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Operation]
    owner_id: bytes
    resume: bool
    job: Job
    start: bool
    records: _containers.RepeatedCompositeFieldContainer[Records]
    reports: _containers.RepeatedCompositeFieldContainer[Report]
    delivered: bool
    probed: bool
    step: Step
    stop: bool
    marker: str
    outbox: _containers.RepeatedScalarFieldContainer[bytes]
    published: bool
    def __init__(self, claim: _Optional[_Union[_state_service_pb2.OpenRequest, _Mapping]] = ..., operations: _Optional[_Iterable[_Union[_operation_pb2.Operation, _Mapping]]] = ..., owner_id: _Optional[bytes] = ..., resume: bool = ..., job: _Optional[_Union[Job, _Mapping]] = ..., start: bool = ..., records: _Optional[_Iterable[_Union[Records, _Mapping]]] = ..., reports: _Optional[_Iterable[_Union[Report, _Mapping]]] = ..., delivered: bool = ..., probed: bool = ..., step: _Optional[_Union[Step, _Mapping]] = ..., stop: bool = ..., marker: _Optional[str] = ..., outbox: _Optional[_Iterable[bytes]] = ..., published: bool = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("inputs", "handles_timers", "handles_expiries", "watermark_step_ms", "concurrency", "commit_every_ms", "commit_records", "max_ahead_ms", "handler_timeout_ms", "renamed", "retired", "drain", "manual", "handles_windows", "outbox", "partitions")
    class RenamedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    HANDLES_TIMERS_FIELD_NUMBER: _ClassVar[int]
    HANDLES_EXPIRIES_FIELD_NUMBER: _ClassVar[int]
    WATERMARK_STEP_MS_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    COMMIT_EVERY_MS_FIELD_NUMBER: _ClassVar[int]
    COMMIT_RECORDS_FIELD_NUMBER: _ClassVar[int]
    MAX_AHEAD_MS_FIELD_NUMBER: _ClassVar[int]
    HANDLER_TIMEOUT_MS_FIELD_NUMBER: _ClassVar[int]
    RENAMED_FIELD_NUMBER: _ClassVar[int]
    RETIRED_FIELD_NUMBER: _ClassVar[int]
    DRAIN_FIELD_NUMBER: _ClassVar[int]
    MANUAL_FIELD_NUMBER: _ClassVar[int]
    HANDLES_WINDOWS_FIELD_NUMBER: _ClassVar[int]
    OUTBOX_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    inputs: _containers.RepeatedCompositeFieldContainer[JobInput]
    handles_timers: bool
    handles_expiries: bool
    watermark_step_ms: int
    concurrency: int
    commit_every_ms: int
    commit_records: int
    max_ahead_ms: int
    handler_timeout_ms: int
    renamed: _containers.ScalarMap[str, str]
    retired: _containers.RepeatedScalarFieldContainer[str]
    drain: Drain
    manual: Manual
    handles_windows: bool
    outbox: bool
    partitions: Partitions
    def __init__(self, inputs: _Optional[_Iterable[_Union[JobInput, _Mapping]]] = ..., handles_timers: bool = ..., handles_expiries: bool = ..., watermark_step_ms: _Optional[int] = ..., concurrency: _Optional[int] = ..., commit_every_ms: _Optional[int] = ..., commit_records: _Optional[int] = ..., max_ahead_ms: _Optional[int] = ..., handler_timeout_ms: _Optional[int] = ..., renamed: _Optional[_Mapping[str, str]] = ..., retired: _Optional[_Iterable[str]] = ..., drain: _Optional[_Union[Drain, _Mapping]] = ..., manual: _Optional[_Union[Manual, _Mapping]] = ..., handles_windows: bool = ..., outbox: bool = ..., partitions: _Optional[_Union[Partitions, _Mapping]] = ...) -> None: ...

class Partitions(_message.Message):
    __slots__ = ("name", "count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    count: int
    def __init__(self, name: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class JobInput(_message.Message):
    __slots__ = ("name", "broadcast", "timed", "disorder_ms", "idle_after_ms", "handles_late", "ordered")
    NAME_FIELD_NUMBER: _ClassVar[int]
    BROADCAST_FIELD_NUMBER: _ClassVar[int]
    TIMED_FIELD_NUMBER: _ClassVar[int]
    DISORDER_MS_FIELD_NUMBER: _ClassVar[int]
    IDLE_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    HANDLES_LATE_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    name: str
    broadcast: bool
    timed: bool
    disorder_ms: int
    idle_after_ms: int
    handles_late: bool
    ordered: bool
    def __init__(self, name: _Optional[str] = ..., broadcast: bool = ..., timed: bool = ..., disorder_ms: _Optional[int] = ..., idle_after_ms: _Optional[int] = ..., handles_late: bool = ..., ordered: bool = ...) -> None: ...

class Drain(_message.Message):
    __slots__ = ("to_ms", "all")
    TO_MS_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    to_ms: int
    all: bool
    def __init__(self, to_ms: _Optional[int] = ..., all: bool = ...) -> None: ...

class Manual(_message.Message):
    __slots__ = ("hold_watermark",)
    HOLD_WATERMARK_FIELD_NUMBER: _ClassVar[int]
    hold_watermark: bool
    def __init__(self, hold_watermark: bool = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("watermark_ms", "clock_ms")
    WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_MS_FIELD_NUMBER: _ClassVar[int]
    watermark_ms: int
    clock_ms: int
    def __init__(self, watermark_ms: _Optional[int] = ..., clock_ms: _Optional[int] = ...) -> None: ...

class Records(_message.Message):
    __slots__ = ("input", "offsets", "keys", "times_ms", "unreadable", "skipped", "caught_up", "position", "ended", "payloads", "oversized", "log_id", "log_epoch")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    TIMES_MS_FIELD_NUMBER: _ClassVar[int]
    UNREADABLE_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    CAUGHT_UP_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    PAYLOADS_FIELD_NUMBER: _ClassVar[int]
    OVERSIZED_FIELD_NUMBER: _ClassVar[int]
    LOG_ID_FIELD_NUMBER: _ClassVar[int]
    LOG_EPOCH_FIELD_NUMBER: _ClassVar[int]
    input: int
    offsets: _containers.RepeatedScalarFieldContainer[int]
    keys: _containers.RepeatedScalarFieldContainer[bytes]
    times_ms: _containers.RepeatedScalarFieldContainer[int]
    unreadable: _containers.RepeatedScalarFieldContainer[int]
    skipped: _containers.RepeatedScalarFieldContainer[int]
    caught_up: bool
    position: int
    ended: bool
    payloads: _containers.RepeatedScalarFieldContainer[bytes]
    oversized: _containers.RepeatedScalarFieldContainer[int]
    log_id: str
    log_epoch: int
    def __init__(self, input: _Optional[int] = ..., offsets: _Optional[_Iterable[int]] = ..., keys: _Optional[_Iterable[bytes]] = ..., times_ms: _Optional[_Iterable[int]] = ..., unreadable: _Optional[_Iterable[int]] = ..., skipped: _Optional[_Iterable[int]] = ..., caught_up: bool = ..., position: _Optional[int] = ..., ended: bool = ..., payloads: _Optional[_Iterable[bytes]] = ..., oversized: _Optional[_Iterable[int]] = ..., log_id: _Optional[str] = ..., log_epoch: _Optional[int] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("call", "operations", "wants_results", "running", "outputs", "elapsed_us", "hands_back", "fault", "message")
    CALL_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    WANTS_RESULTS_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    ELAPSED_US_FIELD_NUMBER: _ClassVar[int]
    HANDS_BACK_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    call: int
    operations: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Operation]
    wants_results: bool
    running: bool
    outputs: int
    elapsed_us: int
    hands_back: bool
    fault: Fault
    message: str
    def __init__(self, call: _Optional[int] = ..., operations: _Optional[_Iterable[_Union[_operation_pb2.Operation, _Mapping]]] = ..., wants_results: bool = ..., running: bool = ..., outputs: _Optional[int] = ..., elapsed_us: _Optional[int] = ..., hands_back: bool = ..., fault: _Optional[_Union[Fault, str]] = ..., message: _Optional[str] = ...) -> None: ...

class RunResponse(_message.Message):
    __slots__ = ("claim", "results", "carried", "calls", "pulls", "emissions", "deliver", "committed", "probe", "stepped", "failure", "released", "outbox", "publish")
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    CARRIED_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    PULLS_FIELD_NUMBER: _ClassVar[int]
    EMISSIONS_FIELD_NUMBER: _ClassVar[int]
    DELIVER_FIELD_NUMBER: _ClassVar[int]
    COMMITTED_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    STEPPED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    RELEASED_FIELD_NUMBER: _ClassVar[int]
    OUTBOX_FIELD_NUMBER: _ClassVar[int]
    PUBLISH_FIELD_NUMBER: _ClassVar[int]
    claim: _state_service_pb2.Claim
    results: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Result]
    carried: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Result]
    calls: _containers.RepeatedCompositeFieldContainer[Call]
    pulls: _containers.RepeatedCompositeFieldContainer[Pull]
    emissions: _containers.RepeatedCompositeFieldContainer[Emission]
    deliver: bool
    committed: Committed
    probe: bool
    stepped: bool
    failure: CallFailure
    released: _containers.RepeatedScalarFieldContainer[int]
    outbox: _containers.RepeatedScalarFieldContainer[bytes]
    publish: str
    def __init__(self, claim: _Optional[_Union[_state_service_pb2.Claim, _Mapping]] = ..., results: _Optional[_Iterable[_Union[_operation_pb2.Result, _Mapping]]] = ..., carried: _Optional[_Iterable[_Union[_operation_pb2.Result, _Mapping]]] = ..., calls: _Optional[_Iterable[_Union[Call, _Mapping]]] = ..., pulls: _Optional[_Iterable[_Union[Pull, _Mapping]]] = ..., emissions: _Optional[_Iterable[_Union[Emission, _Mapping]]] = ..., deliver: bool = ..., committed: _Optional[_Union[Committed, _Mapping]] = ..., probe: bool = ..., stepped: bool = ..., failure: _Optional[_Union[CallFailure, _Mapping]] = ..., released: _Optional[_Iterable[int]] = ..., outbox: _Optional[_Iterable[bytes]] = ..., publish: _Optional[str] = ...) -> None: ...

class Call(_message.Message):
    __slots__ = ("id", "chained", "record", "event", "waited", "time_ms", "watermark_ms", "rejection", "carried", "echoed", "keep", "late")
    ID_FIELD_NUMBER: _ClassVar[int]
    CHAINED_FIELD_NUMBER: _ClassVar[int]
    RECORD_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    WAITED_FIELD_NUMBER: _ClassVar[int]
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    WATERMARK_MS_FIELD_NUMBER: _ClassVar[int]
    REJECTION_FIELD_NUMBER: _ClassVar[int]
    CARRIED_FIELD_NUMBER: _ClassVar[int]
    ECHOED_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    id: int
    chained: bool
    record: int
    event: _operation_pb2.Event
    waited: WaitedRecord
    time_ms: int
    watermark_ms: int
    rejection: Rejection
    carried: _containers.RepeatedScalarFieldContainer[int]
    echoed: _containers.RepeatedScalarFieldContainer[int]
    keep: bool
    late: bool
    def __init__(self, id: _Optional[int] = ..., chained: bool = ..., record: _Optional[int] = ..., event: _Optional[_Union[_operation_pb2.Event, _Mapping]] = ..., waited: _Optional[_Union[WaitedRecord, _Mapping]] = ..., time_ms: _Optional[int] = ..., watermark_ms: _Optional[int] = ..., rejection: _Optional[_Union[Rejection, _Mapping]] = ..., carried: _Optional[_Iterable[int]] = ..., echoed: _Optional[_Iterable[int]] = ..., keep: bool = ..., late: bool = ...) -> None: ...

class WaitedRecord(_message.Message):
    __slots__ = ("input", "offset", "key", "payload")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    input: int
    offset: int
    key: bytes
    payload: bytes
    def __init__(self, input: _Optional[int] = ..., offset: _Optional[int] = ..., key: _Optional[bytes] = ..., payload: _Optional[bytes] = ...) -> None: ...

class Rejection(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: str
    message: str
    def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Pull(_message.Message):
    __slots__ = ("input", "records")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    input: int
    records: int
    def __init__(self, input: _Optional[int] = ..., records: _Optional[int] = ...) -> None: ...

class Emission(_message.Message):
    __slots__ = ("call", "id", "first_index", "time_ms")
    CALL_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    TIME_MS_FIELD_NUMBER: _ClassVar[int]
    call: int
    id: str
    first_index: int
    time_ms: int
    def __init__(self, call: _Optional[int] = ..., id: _Optional[str] = ..., first_index: _Optional[int] = ..., time_ms: _Optional[int] = ...) -> None: ...

class Committed(_message.Message):
    __slots__ = ("positions",)
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    positions: _containers.RepeatedCompositeFieldContainer[_operation_pb2.Position]
    def __init__(self, positions: _Optional[_Iterable[_Union[_operation_pb2.Position, _Mapping]]] = ...) -> None: ...

class CallFailure(_message.Message):
    __slots__ = ("call", "subject", "input", "offset", "cause")
    CALL_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    call: int
    subject: str
    input: str
    offset: int
    cause: _operation_pb2.Failure
    def __init__(self, call: _Optional[int] = ..., subject: _Optional[str] = ..., input: _Optional[str] = ..., offset: _Optional[int] = ..., cause: _Optional[_Union[_operation_pb2.Failure, _Mapping]] = ...) -> None: ...
