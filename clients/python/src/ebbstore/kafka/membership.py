"""The consumer that is in the group. It reads nothing, so no restore or handler keeps it from polling."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Protocol

import confluent_kafka
from confluent_kafka import OFFSET_END, TopicPartition

from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.errors import failed_to, tolerate
from ebbstore.kafka.handle import KafkaSettings
from ebbstore.kafka.offsets import Offsets

_POLL_S = 0.05


class Listener(Protocol):
    async def take(self, partitions: list[int]) -> None: ...

    async def let_go(self, partitions: list[int], is_lost: bool) -> None:
        """The partitions move only once it has returned. `is_lost`: they may have another owner already."""


class Membership:
    def __init__(self, settings: KafkaSettings) -> None:
        is_classic = settings.get("group.protocol") != "consumer"
        # Only the stores that change hands are then let go.
        defaults = {"partition.assignment.strategy": "cooperative-sticky"} if is_classic else {}
        settings = {**defaults, **settings}
        self.consumer = Consumer(settings)
        self._is_cooperative = not is_classic or "cooperative" in str(
            settings["partition.assignment.strategy"]
        )
        self._is_leaving = False
        self._loop = asyncio.get_running_loop()

    async def join(self, topic: str, listener: Listener, offsets: Offsets) -> None:
        """The library calls these functions on the consumer's thread, from inside a poll."""

        def on_assign(native: confluent_kafka.Consumer, partitions: list[TopicPartition]) -> None:
            unread = [TopicPartition(topic, each.partition, OFFSET_END) for each in partitions]
            (native.incremental_assign if self._is_cooperative else native.assign)(unread)
            native.pause(unread)
            self._in_loop(lambda: listener.take([each.partition for each in partitions]))

        def let_go(native: confluent_kafka.Consumer, partitions: list[TopicPartition], is_lost: bool) -> None:
            numbers = [each.partition for each in partitions]
            self._in_loop(lambda: listener.let_go(numbers, is_lost))
            if not is_lost and not self._is_leaving:
                offsets.send_from_thread(native)
            for number in numbers:
                offsets.forget(number)

        await self.consumer.call(
            f"subscribe to topic {topic!r}",
            lambda native: native.subscribe(
                [topic],
                on_assign=on_assign,
                on_revoke=partial(let_go, is_lost=False),
                on_lost=partial(let_go, is_lost=True),
            ),
        )

    async def poll(self) -> None:
        job = "take part in the group"
        message = await self.consumer.call(job, lambda native: native.poll(_POLL_S))
        cause = None if message is None else message.error()
        if cause and cause.code() != confluent_kafka.KafkaError._PARTITION_EOF:
            tolerate(failed_to(job, cause))

    async def leave(self) -> None:
        """A static member keeps its partitions until its session times out."""
        self._is_leaving = True
        await self.consumer.close()

    def _in_loop(self, work: Callable[[], Coroutine[object, None, None]]) -> None:
        if not self._is_leaving:
            asyncio.run_coroutine_threadsafe(work(), self._loop).result()
