"""Confluent's consumer blocks, so each gets a thread, which makes all of its calls."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import confluent_kafka
from confluent_kafka import KafkaException, TopicPartition

from ebbstore.kafka.errors import KafkaError, failed_to, warn

T = TypeVar("T")

KafkaSettings: TypeAlias = Mapping[str, object]
"""Those of librdkafka, such as `bootstrap.servers`."""

CALL_TIMEOUT_S = 5

# Only a store's commit may move an offset, and a position that is gone must not be made up.
_OVERRULED = {"enable.auto.commit": False, "enable.auto.offset.store": False, "auto.offset.reset": "error"}


class Consumer:
    def __init__(self, settings: KafkaSettings) -> None:
        self._fatal_error: KafkaError | None = None
        try:
            self._native = confluent_kafka.Consumer({**settings, **_OVERRULED, "error_cb": self._on_error})
        except KafkaException as error:
            raise failed_to("set up a consumer", error.args[0]) from None
        self._thread = ThreadPoolExecutor(1, "ebbstore-kafka")

    async def call(self, job: str, work: Callable[[confluent_kafka.Consumer], T]) -> T:
        try:
            result = await asyncio.wrap_future(self._thread.submit(work, self._native))
        except KafkaException as error:
            raise failed_to(job, error.args[0]) from None
        if self._fatal_error:
            raise self._fatal_error
        return result

    async def partition_count(self, topic: str) -> int:
        job = f"describe topic {topic!r}"
        found = (await self.call(job, lambda native: native.list_topics(topic, CALL_TIMEOUT_S))).topics[topic]
        if found.partitions:
            return len(found.partitions)
        if found.error and found.error.code() == confluent_kafka.KafkaError.LEADER_NOT_AVAILABLE:
            raise failed_to(job, found.error)
        raise KafkaError("TOPIC_UNSUITABLE", f"Kafka has no topic {topic!r} that this client may read.")

    async def bounds(self, topic: str, partition: int) -> tuple[int, int]:
        """The oldest offset, and the one after the newest."""
        job = f"find the offsets of partition {partition} of topic {topic!r}"
        place = TopicPartition(topic, partition)
        return await self.call(job, lambda native: native.get_watermark_offsets(place, CALL_TIMEOUT_S))

    def close(self) -> asyncio.Future[None]:
        """It closes whether or not this is awaited."""
        closing = self._thread.submit(self._native.close)
        self._thread.shutdown(wait=False)
        return asyncio.shield(asyncio.wrap_future(closing))

    def _on_error(self, cause: confluent_kafka.KafkaError) -> None:
        error = failed_to("talk to Kafka", cause)
        if cause.fatal():
            self._fatal_error = error
        else:
            warn(error)
