"""One partition as a worker's source.

Each reading has a consumer to itself, which is in no group: so a slow store holds back no other, and every
store can keep its own place in a broadcast topic.
"""

import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import confluent_kafka
from confluent_kafka import OFFSET_BEGINNING, TIMESTAMP_NOT_AVAILABLE, KafkaException, Message, TopicPartition
from confluent_kafka import KafkaError as Cause

from ebbstore.kafka.admin import Admin
from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.errors import RESET_ADVICE, KafkaError, failed_to, missing, patiently, tolerate
from ebbstore.kafka.handle import CALL_TIMEOUT_S, KafkaSettings
from ebbstore.worker.source import CaughtUp, Log, Record, Source

_BATCH_RECORDS = 2048
_POLL_S = 0.1
_SEEK_PAUSE_S = 0.002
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


class _Fetched(NamedTuple):
    runs: list[tuple[int | None, list[KafkaRecord]]]
    """The records, by leader epoch."""
    notices: list[tuple[Cause, int]]
    """Errors and the partition's end, each with its offset."""
    epoch: int | None
    """Where the consumer is now."""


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
        async with aclosing(self.resume(position, Log())) as batches:
            async for batch in batches:
                if not isinstance(batch, Log):
                    yield batch

    async def resume(
        self, position: int | None, log: Log
    ) -> AsyncGenerator[Sequence[KafkaRecord] | CaughtUp | Log, None]:
        with closing(Consumer(self._settings)) as consumer, closing(Admin(self._settings)) as admin:
            log = Log(await self._confirm_id(admin, log.id or None), log.epoch)
            yield log
            low, high = await self._bounds_around(consumer, position)
            end = self._end = high if self._end is None else self._end
            reached = low if position is None else position
            await consumer.call(f"read {self._name}", lambda native: self._start(native, position, log.epoch))
            while reached < end:
                runs, notices, epoch = await consumer.call(f"read {self._name}", self._fetch)
                if not runs and not notices:
                    continue
                # The library follows a topic that is made anew without a word.
                await self._confirm_id(admin, log.id)
                for run_epoch, records in runs:
                    reached = records[-1].offset + 1
                    if (
                        wanted := records
                        if reached <= end
                        else [each for each in records if each.offset < end]
                    ):
                        yield Log(log.id, run_epoch)
                        yield wanted
                # A position past a transaction's marker may lie in a later epoch than the last record.
                log = Log(log.id, log.epoch if epoch is None else epoch)
                for cause, offset in notices:
                    if cause.code() != Cause._PARTITION_EOF:
                        await self._judge(consumer, cause, reached)
                    elif offset >= reached and (reached := offset) < end:
                        yield log
                        yield CaughtUp(reached)
            yield log
            yield CaughtUp(int(end))

    async def _confirm_id(self, admin: Admin, known: str | None) -> str:
        """Gives the topic's id, and raises if that is not the known one."""
        found = await patiently(lambda: admin.topic_id(self._topic))
        if found is None:
            raise missing(self._topic, was_there=known is not None)
        if known and found and found != known:
            cause = f"Topic {self._topic!r} was created anew: its id was {known}, and is now {found}."
            raise KafkaError("POSITION_LOST", f"{cause} {RESET_ADVICE}")
        return found

    async def _judge(self, consumer: Consumer, cause: Cause, position: int) -> None:
        """Raises, unless the error may pass."""
        if cause.code() in (Cause._AUTO_OFFSET_RESET, Cause._LOG_TRUNCATION):
            await self._bounds_around(consumer, position)
            raise self._lost(position, f"it was cut short ({cause.str()}). {RESET_ADVICE}")
        tolerate(failed_to(f"read {self._name}", cause))

    async def _bounds_around(self, consumer: Consumer, position: int | None) -> tuple[int, int]:
        """Raises unless the partition can be read from the position."""
        low, high = await patiently(lambda: consumer.bounds(self._topic, self._partition))
        if position is None or low <= position <= high:
            return low, high
        if position > high:
            raise self._lost(
                position, f"it ends at {high}, so it was cut short or created anew. {RESET_ADVICE}"
            )
        remedy = f"To go on without them, set the store's position to {low}."
        raise self._lost(position, f"Kafka has deleted offsets {position} to {low - 1}. {remedy}")

    def _lost(self, position: int, cause: str) -> KafkaError:
        return KafkaError(
            "POSITION_LOST", f"The store needs {self._name} from offset {position}, but {cause}"
        )

    def _start(self, native: confluent_kafka.Consumer, position: int | None, epoch: int | None) -> None:
        offset = OFFSET_BEGINNING if position is None else position
        native.assign([TopicPartition(self._topic, self._partition, offset)])
        if not position or epoch is None:
            return
        # Only a seek has the library check the epoch, and it is refused until the fetcher has started.
        give_up_at_s = time.monotonic() + CALL_TIMEOUT_S
        while True:
            try:
                native.seek(TopicPartition(self._topic, self._partition, offset, leader_epoch=epoch))
                return
            except KafkaException as error:
                if error.args[0].code() != Cause._STATE or time.monotonic() > give_up_at_s:
                    raise
            time.sleep(_SEEK_PAUSE_S)

    def _fetch(self, native: confluent_kafka.Consumer) -> _Fetched:
        # `consume` alone would wait for a full batch.
        first = native.poll(_POLL_S)
        if first is None:
            return _Fetched([], [], None)
        messages, notices = [], []
        for message in [first, *native.consume(_BATCH_RECORDS, 0)]:
            if cause := message.error():
                notices.append((cause, message.offset() or 0))
            else:
                messages.append(message)
        runs = [(epoch, list(map(_record_of, run))) for epoch, run in groupby(messages, Message.leader_epoch)]
        (reached,) = native.position([TopicPartition(self._topic, self._partition)])
        return _Fetched(runs, notices, reached.leader_epoch)


def _record_of(message: Message) -> KafkaRecord:
    kind, time_ms = message.timestamp()
    headers: Sequence[tuple[str, bytes | None]] = message.headers() or ()  # type: ignore[assignment]
    has_time = kind != TIMESTAMP_NOT_AVAILABLE and time_ms >= 0
    return KafkaRecord(
        message.offset() or 0, message.value(), message.key(), time_ms if has_time else None, headers
    )
