"""One partition as a worker's source.

Each reading has a consumer to itself, which is in no group: so a slow store holds back no other, and every
store can keep its own place in a broadcast topic.
"""

import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import cast

import confluent_kafka
from confluent_kafka import OFFSET_BEGINNING, TIMESTAMP_NOT_AVAILABLE, Message, TopicPartition

from ebbstore.kafka.consumer import Consumer, KafkaSettings
from ebbstore.kafka.errors import KafkaError, failed_to, patiently, tolerate
from ebbstore.worker.source import CaughtUp, Record, Source

_BATCH_RECORDS = 2048
_POLL_S = 0.1
_DEFAULTS = {
    # The library asks for one even of a consumer that joins no group.
    "group.id": "ebbstore",
    "queued.max.messages.kbytes": 8192,
    "fetch.queue.backoff.ms": 10,
    # The end of a partition is reported only after a fetch that has waited this long.
    "fetch.wait.max.ms": 100,
}


@dataclass(slots=True)
class KafkaRecord(Record[bytes | None]):
    """A tombstone's value is None."""

    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


class KafkaSource(Source[bytes | None]):
    def __init__(
        self, kafka: KafkaSettings, topic: str, partition: int, *, bounded: bool | int = False
    ) -> None:
        """`bounded` ends it before that offset or, if True, where the partition ends at the first read."""
        self._settings = {**_DEFAULTS, **kafka, "enable.partition.eof": True}
        self._settings.pop("group.instance.id", None)
        self._topic = topic
        self._partition = partition
        self._name = f"partition {partition} of topic {topic!r}"
        self._end = None if bounded is True else math.inf if bounded is False else bounded

    async def read(self, position: int | None) -> AsyncIterator[Sequence[KafkaRecord] | CaughtUp]:
        consumer = Consumer(self._settings)
        try:
            low, high = await self._bounds_around(consumer, position)
            end = self._end = high if self._end is None else self._end
            reached = low if position is None else position
            start = TopicPartition(
                self._topic, self._partition, OFFSET_BEGINNING if position is None else position
            )
            await consumer.call(f"read {self._name}", lambda native: native.assign([start]))
            while reached < end:
                records, notices = await consumer.call(f"read {self._name}", _fetch)
                if records:
                    reached = records[-1].offset + 1
                    yield records if reached <= end else [record for record in records if record.offset < end]
                for cause, offset in notices:
                    if cause.code() != confluent_kafka.KafkaError._PARTITION_EOF:
                        if cause.code() == confluent_kafka.KafkaError._AUTO_OFFSET_RESET:
                            await self._bounds_around(consumer, reached)
                        tolerate(failed_to(f"read {self._name}", cause))
                    elif offset >= reached and (reached := offset) < end:
                        yield CaughtUp(reached)
            yield CaughtUp(int(end))
        finally:
            consumer.close()

    async def _bounds_around(self, consumer: Consumer, position: int | None) -> tuple[int, int]:
        """Raises unless the partition can be read from the position."""
        low, high = await patiently(lambda: consumer.bounds(self._topic, self._partition))
        if position is None or low <= position <= high:
            return low, high
        if position < low:
            cause = f"Kafka has deleted offsets {position} to {low - 1}."
            remedy = f"To go on without them, set the store's position to {low}."
        else:
            cause = f"it ends at {high}, so it was cut short or created anew."
            remedy = "Set the store's position, or drop the store."
        raise KafkaError(
            "POSITION_LOST", f"The store needs {self._name} from offset {position}, but {cause} {remedy}"
        )


def _fetch(
    native: confluent_kafka.Consumer,
) -> tuple[list[KafkaRecord], list[tuple[confluent_kafka.KafkaError, int]]]:
    """Gives records, and notices such as the partition's end. `consume` alone would wait for a full batch."""
    first = native.poll(_POLL_S)
    records, notices = [], []
    for message in [] if first is None else [first, *native.consume(_BATCH_RECORDS, 0)]:
        if cause := message.error():
            notices.append((cause, message.offset() or 0))
        else:
            records.append(_record_of(message))
    return records, notices


def _record_of(message: Message) -> KafkaRecord:
    kind, time_ms = message.timestamp()
    headers = cast("Sequence[tuple[str, bytes | None]]", message.headers() or ())
    has_time = kind != TIMESTAMP_NOT_AVAILABLE and time_ms >= 0
    return KafkaRecord(
        message.offset() or 0, message.value(), message.key(), time_ms if has_time else None, headers
    )
