"""Writes a worker's output to Kafka, each record with the id that a replay gives again."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Generic, TypeVar

import confluent_kafka
from confluent_kafka import KafkaException

from ebbstore.arguments import choose
from ebbstore.codecs import Codec
from ebbstore.errors import invalid
from ebbstore.json_values.parsing import parse
from ebbstore.json_values.plain import to_json
from ebbstore.kafka.consumer import KafkaSettings
from ebbstore.kafka.errors import KafkaError, failed_to, warn
from ebbstore.restoring import Partitioner
from ebbstore.worker.source import Output

Out = TypeVar("Out")

ID_HEADER = "ebbstore-id"

_PARTITIONERS = {"murmur2": "murmur2_random", "crc32": "consistent_random"}
_POLL_PAUSE_S = 0.002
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
    """Default: the present."""
    headers: Sequence[tuple[str, bytes | str | None]] = ()


def _as_json(value: object) -> KafkaMessage:
    return KafkaMessage(_JSON.encode(value))


class KafkaSink(Generic[Out]):
    """Any number of workers can share one. It needs no closing, since each write waits for its delivery."""

    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        *,
        encode: Callable[[Out], KafkaMessage] = _as_json,
        partitioner: Partitioner = "murmur2",
    ) -> None:
        """The default partitioner is that of Kafka's Java client, and not that of confluent-kafka."""
        if "partitioner" in kafka:
            raise invalid("Give the partitioner as the sink's argument, and not among Kafka's settings.")
        self._topic = topic
        self._encode = encode
        settings = {
            # No worker has more than one transaction's output in the queue.
            "queue.buffering.max.messages": 0,
            **kafka,
            "enable.idempotence": True,
            "delivery.report.only.error": False,
            "partitioner": choose(_PARTITIONERS, partitioner, "The partitioner"),
            "error_cb": lambda cause: warn(failed_to("talk to Kafka", cause)),
        }
        try:
            self._producer = confluent_kafka.Producer(settings)
        except KafkaException as error:
            raise failed_to("set up a producer", error.args[0]) from None

    async def __call__(self, outputs: Sequence[Output[Out]]) -> None:
        """Returns once all replicas in sync have all the outputs."""
        missing = len(outputs)
        failure: KafkaError | None = None

        def on_delivery(cause: confluent_kafka.KafkaError | None, message: confluent_kafka.Message) -> None:
            nonlocal missing, failure
            missing -= 1
            if cause:
                failure = failed_to(f"write to topic {message.topic()!r}", cause)

        for output in outputs:
            message = self._encode(output.value)
            topic = message.topic or self._topic
            try:
                self._producer.produce(
                    topic,
                    message.value,
                    output.key if isinstance(message.key, EllipsisType) else message.key,
                    on_delivery=on_delivery,
                    timestamp=message.time_ms or 0,
                    headers=[*message.headers, (ID_HEADER, output.id)],
                )
            except KafkaException as error:
                raise failed_to(f"write output {output.id} to topic {topic!r}", error.args[0]) from None
        while missing and not failure:
            await asyncio.sleep(_POLL_PAUSE_S)
            self._producer.poll(0)
        if failure:
            raise failure
