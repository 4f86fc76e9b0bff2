"""Kafka's failures, and which of them are waited out."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias, TypeVar

from confluent_kafka import KafkaError as Cause

from ebbstore.errors import UnavailableError

T = TypeVar("T")

KafkaReason: TypeAlias = Literal["POSITION_LOST", "PARTITIONS_CHANGED", "TOPIC_UNSUITABLE", "KAFKA_FAILED"]

RESET_ADVICE = "Set the store's position, or drop the store."

_RETRY_PAUSE_S = 0.25
_REPEAT_AFTER_S = 60
_PASSING = (
    Cause._TRANSPORT,
    Cause._RESOLVE,
    Cause._DESTROY_BROKER,
    Cause._ALL_BROKERS_DOWN,
    Cause._TIMED_OUT,
    Cause._TIMED_OUT_QUEUE,
    Cause._WAIT_COORD,
    Cause._MAX_POLL_EXCEEDED,
    Cause.LEADER_NOT_AVAILABLE,
    Cause.NOT_LEADER_FOR_PARTITION,
    Cause.REQUEST_TIMED_OUT,
    Cause.BROKER_NOT_AVAILABLE,
    Cause.NETWORK_EXCEPTION,
    Cause.COORDINATOR_LOAD_IN_PROGRESS,
    Cause.COORDINATOR_NOT_AVAILABLE,
    Cause.NOT_COORDINATOR,
    Cause.OFFSET_NOT_AVAILABLE,
    Cause.UNSTABLE_OFFSET_COMMIT,
)
# No new producer gets past these.
_LASTING = (
    Cause._AUTHENTICATION,
    Cause._INVALID_ARG,
    Cause._UNKNOWN_PARTITION,
    Cause._UNKNOWN_TOPIC,
    Cause._UNSUPPORTED_FEATURE,
    Cause.CLUSTER_AUTHORIZATION_FAILED,
    Cause.GROUP_AUTHORIZATION_FAILED,
    Cause.INVALID_CONFIG,
    Cause.INVALID_RECORD,
    Cause.INVALID_REPLICATION_FACTOR,
    Cause.INVALID_REQUEST,
    Cause.INVALID_REQUIRED_ACKS,
    Cause.INVALID_TIMESTAMP,
    Cause.INVALID_TRANSACTION_TIMEOUT,
    Cause.POLICY_VIOLATION,
    Cause.SASL_AUTHENTICATION_FAILED,
    Cause.TOPIC_AUTHORIZATION_FAILED,
    Cause.TOPIC_EXCEPTION,
    Cause.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    Cause.UNKNOWN_TOPIC_OR_PART,
    Cause.UNSUPPORTED_COMPRESSION_TYPE,
    Cause.UNSUPPORTED_FOR_MESSAGE_FORMAT,
    Cause.UNSUPPORTED_VERSION,
)

_log = logging.getLogger("ebbstore.kafka")
_warned_at_s: dict[str, float] = {}


class KafkaError(Exception):
    def __init__(self, reason: KafkaReason, message: str, code: int | None = None) -> None:
        super().__init__(reason, message, code)
        self.reason = reason
        self.message = message
        self.code = code
        """That of librdkafka, if the error came from there."""

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


def failed_to(job: str, cause: Cause) -> KafkaError:
    return KafkaError("KAFKA_FAILED", f"Could not {job}: {cause.str()}", cause.code())


def missing(topic: str, was_there: bool) -> KafkaError:
    if was_there:
        return KafkaError("POSITION_LOST", f"Topic {topic!r} was deleted. {RESET_ADVICE}")
    return KafkaError("TOPIC_UNSUITABLE", f"Kafka has no topic {topic!r} that this client may read.")


def is_lasting(error: KafkaError) -> bool:
    return error.code is None or error.code in _LASTING


def is_too_large(error: KafkaError) -> bool:
    return error.code in (Cause.MSG_SIZE_TOO_LARGE, Cause.RECORD_LIST_TOO_LARGE)


def is_passing(error: BaseException) -> bool:
    """A broker, the sidecar or its repository is away, and may come back."""
    return isinstance(error, UnavailableError) or (isinstance(error, KafkaError) and error.code in _PASSING)


def is_unreleased(error: KafkaError) -> bool:
    """Another session has this member's instance id. A poll gives a fatal error's cause only as text."""
    is_fatal = error.code == Cause._FATAL and Cause(Cause.UNRELEASED_INSTANCE_ID).str() in error.message
    return is_fatal or error.code == Cause.UNRELEASED_INSTANCE_ID


def is_rebalancing(error: KafkaError) -> bool:
    return error.code in (Cause.REBALANCE_IN_PROGRESS, Cause.ILLEGAL_GENERATION, Cause.STALE_MEMBER_EPOCH)


def warn(error: BaseException) -> None:
    """Logs each kind of trouble once a minute."""
    kind = f"{getattr(error, 'reason', type(error))} {getattr(error, 'code', '')}"
    now_s = time.monotonic()
    if kind not in _warned_at_s or now_s - _warned_at_s[kind] >= _REPEAT_AFTER_S:
        _warned_at_s[kind] = now_s
        _log.warning("%s", error)


def tolerate(error: Exception) -> None:
    """Raises it, unless it may pass."""
    if not is_passing(error):
        raise error
    warn(error)


async def patiently(attempt: Callable[[], Awaitable[T]], within_s: float = math.inf) -> T:
    give_up_at_s = time.monotonic() + within_s
    while True:
        try:
            return await attempt()
        except Exception as error:
            if time.monotonic() >= give_up_at_s:
                raise
            tolerate(error)
        await asyncio.sleep(_RETRY_PAUSE_S)
