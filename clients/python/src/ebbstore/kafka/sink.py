"""Writes a worker's output to Kafka: at least once with an id that a replay gives again, or exactly once."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import TypeVar

from confluent_kafka import KafkaError as Cause
from confluent_kafka import KafkaException, Producer

from ebbstore.arguments import choose
from ebbstore.codecs import Codec
from ebbstore.errors import EbbError, invalid
from ebbstore.json_values.parsing import parse
from ebbstore.json_values.plain import to_json
from ebbstore.kafka.batch_size import BatchSize
from ebbstore.kafka.errors import KafkaError, failed_to, is_too_large, warn
from ebbstore.kafka.handle import KafkaSettings
from ebbstore.kafka.progress import Progress
from ebbstore.kafka.publisher import KafkaPublisher, Shared
from ebbstore.kafka.writing import Writing
from ebbstore.restoring import Partitioner
from ebbstore.tasks import finish
from ebbstore.worker import OutboxMessage, Output, Publisher, TransactionalSink

Out = TypeVar("Out")

_PARTITIONERS = {"murmur2": "murmur2_random", "crc32": "consistent_random"}
_DELIVERY_TIMEOUT_MS = 300_000
_TRANSACTION_TIMEOUT_MS = 20_000
# Outputs are not read back, so a tuple or a dataclass needs no declared type.
_JSON = Codec("json", to_json, lambda stored: parse(stored.decode()))


@dataclass(frozen=True)
class KafkaMessage:
    value: bytes | str | None
    """None makes a tombstone."""
    key: bytes | str | EllipsisType | None = ...
    """Default: the key that was being handled."""
    topic: str | None = None
    """Default: the sink's."""
    time_ms: int | None = None
    """Default: the time at which it is written."""
    headers: Sequence[tuple[str, bytes | str | None]] = ()


@dataclass(frozen=True)
class Undeliverable:
    """An output that is too large to be written."""

    id: str
    topic: str
    key: bytes | None
    value: bytes | None


class KafkaSink(TransactionalSink[Out]):
    """Any number of workers can share one. It needs no closing, since each write waits for its delivery."""

    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        *,
        encode: Callable[[Out], KafkaMessage] | None = None,
        partitioner: Partitioner = "murmur2",
        exactly_once: bool = False,
        progress_topic: str = "ebbstore-progress",
        transactional_id_prefix: str = "ebbstore",
        on_undeliverable: Callable[[Undeliverable, KafkaError], Awaitable[object] | None] | None = None,
    ) -> None:
        """Values are JSON by default. The default partitioner is Java's, and not that of confluent-kafka.

        `on_undeliverable` gets each output that is too large, perhaps twice, and the job goes on.
        """
        if "partitioner" in kafka:
            raise invalid("Give the partitioner as the sink's argument, and not among Kafka's settings.")
        if "transactional.id" in kafka:
            raise invalid("Each store has its own transactional.id. Give transactional_id_prefix instead.")
        self.is_transactional = exactly_once
        self._topic, self._encode, self._on_undeliverable = topic, encode, on_undeliverable
        self._id_prefix = transactional_id_prefix
        self._settings = {
            # No worker has more than one transaction's output in the queue.
            "queue.buffering.max.messages": 0,
            **kafka,
            "enable.idempotence": True,
            "delivery.report.only.error": False,
            "partitioner": choose(_PARTITIONERS, partitioner, "The partitioner"),
            "error_cb": lambda cause: warn(failed_to("talk to Kafka", cause)),
        }
        delivery_ms = _delivery_timeout_ms(kafka)
        if exactly_once:
            # The library refuses a transaction's timeout that is shorter than a message's.
            self._settings.setdefault(
                "transaction.timeout.ms", max(_TRANSACTION_TIMEOUT_MS, delivery_ms or 0)
            )
            timeout_s = int(str(self._settings["transaction.timeout.ms"])) / 1000
        else:
            timeout_s = (_DELIVERY_TIMEOUT_MS if delivery_ms is None else delivery_ms or math.inf) / 1000
        self._batch_size = BatchSize(kafka, timeout_s)
        self._shared = Shared(
            topic, timeout_s, self._batch_size, Progress(kafka, progress_topic), self._refuse
        )
        self._producers: dict[int, Producer] = {}
        if not exactly_once:
            # So that bad settings raise here.
            self._producer_for(self._batch_size.bytes)

    async def __call__(self, outputs: Sequence[Output[Out]]) -> None:
        """Returns once all replicas in sync have all the outputs."""
        if self.is_transactional:
            raise invalid("An exactly-once sink cannot be called. Give it to a worker as its main sink.")
        messages = list(map(self.encode, outputs))
        topics = {message.destination for message in messages}
        await self._batch_size.fit(topics)
        while True:
            batch_bytes = self._batch_size.bytes
            writing = Writing(self._producer_for(batch_bytes), batch_bytes)
            await writing.deliver(messages)
            if writing.failure is None:
                break
            if not is_too_large(writing.failure):
                raise writing.failure
            await self._batch_size.shrink(topics, batch_bytes)
        for message, error in writing.refused:
            await self._refuse(message, error)

    def encode(self, output: Output[Out]) -> OutboxMessage:
        if self._encode is None:
            return OutboxMessage(output.id, self._topic, output.key, _JSON.encode(output.value))
        message = self._encode(output.value)
        return OutboxMessage(
            output.id,
            message.topic or self._topic,
            output.key if isinstance(message.key, EllipsisType) else _bytes_of(message.key),
            _bytes_of(message.value),
            message.time_ms,
            [(name, _bytes_of(value)) for name, value in message.headers],
        )

    async def open(self, store: str) -> Publisher:
        return await KafkaPublisher.open(self._shared, self._settings, f"{self._id_prefix}.{store}")

    async def undeliverable(self, message: OutboxMessage, error: EbbError) -> None:
        await self._refuse(message, KafkaError("KAFKA_FAILED", error.message, Cause.MSG_SIZE_TOO_LARGE))

    async def _refuse(self, message: OutboxMessage, error: KafkaError) -> None:
        if self._on_undeliverable is None:
            advice = "To go on without it, give the sink an on_undeliverable hook."
            raise KafkaError(error.reason, f"{error.message.rstrip('.')}. {advice}", error.code)
        output = Undeliverable(message.id, message.destination, message.key, message.value)
        await finish(self._on_undeliverable(output, error))

    def _producer_for(self, batch_bytes: int) -> Producer:
        """One for an earlier size lasts for as long as a write uses it."""
        if batch_bytes not in self._producers:
            try:
                self._producers = {batch_bytes: Producer({**self._settings, "batch.size": batch_bytes})}
            except KafkaException as error:
                raise failed_to("set up a producer", error.args[0]) from None
        return self._producers[batch_bytes]


def _delivery_timeout_ms(kafka: KafkaSettings) -> int | None:
    of_topics = kafka.get("default.topic.config")
    settings = {**kafka, **of_topics} if isinstance(of_topics, Mapping) else kafka
    given = settings.get("message.timeout.ms", settings.get("delivery.timeout.ms"))
    return None if given is None else int(str(given))


def _bytes_of(part: bytes | str | None) -> bytes | None:
    if part is None or type(part) is bytes:
        return part
    return part.encode() if isinstance(part, str) else memoryview(part).tobytes()
