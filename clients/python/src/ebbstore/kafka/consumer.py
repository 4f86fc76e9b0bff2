"""A consumer that leaves all offsets to the stores."""

from collections.abc import Callable
from typing import TypeVar

import confluent_kafka
from confluent_kafka import TopicPartition

from ebbstore.kafka.errors import KafkaError, failed_to, missing, warn
from ebbstore.kafka.handle import CALL_TIMEOUT_S, Handle, KafkaSettings

T = TypeVar("T")

# Only a store's commit may move an offset, and a position that is gone must not be made up.
_OVERRULED = {"enable.auto.commit": False, "enable.auto.offset.store": False, "auto.offset.reset": "error"}


class Consumer(Handle[confluent_kafka.Consumer]):
    def __init__(self, settings: KafkaSettings) -> None:
        self._fatal_error: KafkaError | None = None
        settings = {**settings, **_OVERRULED, "error_cb": self._on_error}
        super().__init__("a consumer", lambda: confluent_kafka.Consumer(dict(settings)))

    async def call(self, job: str, work: Callable[[confluent_kafka.Consumer], T]) -> T:
        result = await super().call(job, work)
        if self._fatal_error:
            raise self._fatal_error
        return result

    async def partition_count(self, topic: str, was_there: bool) -> int:
        job = f"describe topic {topic!r}"
        found = (await self.call(job, lambda native: native.list_topics(topic, CALL_TIMEOUT_S))).topics[topic]
        if found.partitions:
            return len(found.partitions)
        if found.error and found.error.code() == confluent_kafka.KafkaError.LEADER_NOT_AVAILABLE:
            raise failed_to(job, found.error)
        raise missing(topic, was_there and found.error == confluent_kafka.KafkaError.UNKNOWN_TOPIC_OR_PART)

    async def bounds(self, topic: str, partition: int) -> tuple[int, int]:
        """The oldest offset, and the one after the newest."""
        job = f"find the offsets of partition {partition} of topic {topic!r}"
        place = TopicPartition(topic, partition)
        return await self.call(job, lambda native: native.get_watermark_offsets(place, CALL_TIMEOUT_S))

    def _finish(self) -> None:
        self.native.close()

    def _on_error(self, cause: confluent_kafka.KafkaError) -> None:
        error = failed_to("talk to Kafka", cause)
        if cause.fatal():
            self._fatal_error = error
        else:
            warn(error)
