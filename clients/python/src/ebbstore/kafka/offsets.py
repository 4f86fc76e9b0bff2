"""The group's offsets in Kafka. They follow the stores' positions, and reading never starts from them."""

from collections.abc import Mapping

import confluent_kafka
from confluent_kafka import KafkaException, TopicPartition

from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.errors import KafkaError, failed_to, is_rebalancing, warn
from ebbstore.kafka.handle import CALL_TIMEOUT_S
from ebbstore.kafka.topics import Topics

_COMMITTING = "commit offsets to Kafka"


class Offsets:
    def __init__(self, member: Consumer, topics: Topics) -> None:
        self._member = member
        self._topics = topics
        # Lists are replaced and never changed, so that the two threads need no lock.
        self._noted: dict[int, list[TopicPartition]] = {}
        self._sent: dict[int, list[TopicPartition]] = {}

    def note(self, partition: int, positions: Mapping[str, int], mark: str = "") -> None:
        """`mark` tells the other members of a bounded run that the partition is done."""
        self._noted[partition] = [
            TopicPartition(topic, partition, positions[input], mark)
            for input, topic in self._topics.keyed.items()
            if input in positions
        ]

    def forget(self, partition: int) -> None:
        self._noted.pop(partition, None)

    async def send(self) -> None:
        await self._member.call(_COMMITTING, self.send_from_thread)

    def send_from_thread(self, native: confluent_kafka.Consumer) -> None:
        """What fails is sent again by the next call. So is a mark, which a late commit can overwrite."""
        unsent = {
            each: offsets
            for each, offsets in self._noted.copy().items()
            if self._sent.get(each) is not offsets or any(offset.metadata for offset in offsets)
        }
        try:
            _commit(native, [offset for offsets in unsent.values() for offset in offsets])
            self._sent.update(unsent)
        except KafkaException as cause:
            if not is_rebalancing(error := failed_to(_COMMITTING, cause.args[0])):
                warn(error)

    async def is_member(self, partition: int) -> bool:
        """Whether the broker still counts this member in, since it takes offsets from no other."""

        def commit_again(native: confluent_kafka.Consumer) -> None:
            (stored,) = native.committed([TopicPartition(self._topics.lead, partition)], CALL_TIMEOUT_S)
            _commit(native, [TopicPartition(stored.topic, partition, max(0, stored.offset))])

        try:
            await self._member.call(_COMMITTING, commit_again)
        except KafkaError:
            return False
        return True

    async def are_all_marked(self, mark: str) -> bool:
        """Whether every partition, whoever had it, was read to its end and given that mark."""
        topics = self._topics
        places = [
            TopicPartition(topic, each)
            for topic in set(topics.keyed.values())
            for each in range(topics.count)
        ]
        stored = await self._member.call(
            "read the group's offsets", lambda native: native.committed(places, CALL_TIMEOUT_S)
        )
        return all(
            each.metadata == mark and each.offset >= topics.ends[each.topic, each.partition]
            for each in stored
        )


def _commit(native: confluent_kafka.Consumer, offsets: list[TopicPartition]) -> None:
    for committed in native.commit(offsets=offsets, asynchronous=False) if offsets else ():
        if committed.error:
            raise KafkaException(committed.error)
