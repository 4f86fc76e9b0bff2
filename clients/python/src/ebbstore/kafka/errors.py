"""Kafka's failures, and which of them are waited out."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias, TypeVar

from confluent_kafka import KafkaError as Cause

from ebbstore.errors import UnavailableError

T = TypeVar("T")

KafkaReason: TypeAlias = Literal["POSITION_LOST", "PARTITIONS_CHANGED", "TOPIC_UNSUITABLE", "KAFKA_FAILED"]

_RETRY_PAUSE_S = 0.25
_REPEAT_AFTER_S = 60
_PASSING = (
    Cause._TRANSPORT,
    Cause._RESOLVE,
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


def is_passing(error: BaseException) -> bool:
    """A broker, the sidecar or its repository is away, and may come back."""
    return isinstance(error, UnavailableError) or (isinstance(error, KafkaError) and error.code in _PASSING)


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


async def patiently(attempt: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await attempt()
        except Exception as error:
            tolerate(error)
        await asyncio.sleep(_RETRY_PAUSE_S)
