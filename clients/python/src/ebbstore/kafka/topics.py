"""The topics of a job's inputs, as they are when a group starts."""

from collections.abc import Mapping

from ebbstore.errors import invalid
from ebbstore.kafka.consumer import Consumer
from ebbstore.kafka.errors import KafkaError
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
        self._were_found = False

    def places_of(self, partition: int) -> dict[str, tuple[str, int]]:
        """The topic and partition that each input of that store reads."""
        return {
            **{input: (topic, partition) for input, topic in self.keyed.items()},
            **{input: (topic, 0) for input, topic in self.broadcast.items()},
        }

    async def check(self, consumer: Consumer) -> None:
        """The first call takes the count, and later ones raise if it has changed."""
        lead_count = await consumer.partition_count(self.lead, self._were_found)
        self.count = self.count or lead_count
        if lead_count != self.count:
            raise self._changed_to(lead_count)
        for topic in set(self.keyed.values()) - {self.lead}:
            rule = f"{self.lead!r} has {lead_count}. Topics that feed the same stores must have equally many"
            await self._expect_count(consumer, topic, lead_count, rule)
        for topic in self.broadcast.values():
            await self._expect_count(
                consumer, topic, 1, "a broadcast topic must have one, so that it has one order"
            )
        self._were_found = True

    async def find_ends(self, consumer: Consumer) -> None:
        for place in {
            place for partition in range(self.count) for place in self.places_of(partition).values()
        }:
            _, self.ends[place] = await consumer.bounds(*place)

    async def _expect_count(self, consumer: Consumer, topic: str, wanted: int, rule: str) -> None:
        if (count := await consumer.partition_count(topic, self._were_found)) != wanted:
            raise KafkaError("TOPIC_UNSUITABLE", f"Topic {topic!r} has {count} partitions, and {rule}.")

    def _changed_to(self, count: int) -> KafkaError:
        return KafkaError(
            "PARTITIONS_CHANGED",
            f"Topic {self.lead!r} has {count} partitions, and the stores of {self._name!r} were made for "
            f"{self.count}. Stop the producers and all workers, then run: ebbstore rescale {self._name} "
            f"--from {self.count} --to {count} --partitioner murmur2|crc32 "
            + ("--keep-positions" if count > self.count else "--no-positions"),
        )
