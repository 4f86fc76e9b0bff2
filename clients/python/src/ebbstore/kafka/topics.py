"""The topics of a job's inputs, as they are when a group starts."""

from collections.abc import Mapping

from ebbstore.errors import invalid
from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.errors import KafkaError
from ebbstore.kafka.partition_count import check_count
from ebbstore.worker.job import Input


class Topics:
    def __init__(self, name: str, inputs: Mapping[str, Input], topics: Mapping[str, str]) -> None:
        if unfed := inputs.keys() - topics.keys():
            raise invalid(f"The input {min(unfed)!r} has no topic.")
        self.keyed = {each: topics[each] for each, input in inputs.items() if input.key}
        self.broadcast = {each: topics[each] for each, input in inputs.items() if not input.key}
        if not self.keyed:
            raise KafkaError("TOPIC_UNSUITABLE", "A group needs an input that is not broadcast.")
        self.lead = next(iter(self.keyed.values()))
        """The group deals out this topic's partitions, and those of the others go with them."""
        self.count = 0
        self.ends: dict[tuple[str, int], int] = {}
        """By topic and partition. Empty unless the run is bounded."""
        self._name = name

    def places_of(self, partition: int) -> dict[str, tuple[str, int]]:
        """The topic and partition that each input of that store reads."""
        return {
            **{input: (topic, partition) for input, topic in self.keyed.items()},
            **{input: (topic, 0) for input, topic in self.broadcast.items()},
        }

    async def check(self, consumer: Consumer) -> None:
        """The first call takes the count, and later ones raise if it has changed."""
        lead_count = await consumer.partition_count(self.lead)
        self.count = self.count or lead_count
        check_count(self._name, self.lead, self.count, lead_count)
        for topic in set(self.keyed.values()) - {self.lead}:
            rule = f"{self.lead!r} has {lead_count}. Topics that feed the same stores must have equally many"
            await _expect_count(consumer, topic, lead_count, rule)
        for topic in self.broadcast.values():
            await _expect_count(
                consumer, topic, 1, "a broadcast topic must have one, so that it has one order"
            )

    async def find_ends(self, consumer: Consumer) -> None:
        for place in {
            place for partition in range(self.count) for place in self.places_of(partition).values()
        }:
            _, self.ends[place] = await consumer.bounds(*place)


async def _expect_count(consumer: Consumer, topic: str, wanted: int, rule: str) -> None:
    if (count := await consumer.partition_count(topic)) != wanted:
        raise KafkaError("TOPIC_UNSUITABLE", f"Topic {topic!r} has {count} partitions, and {rule}.")
