"""What only Kafka's admin client can tell. It never has a broker create a topic unasked."""

import base64
import struct
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import TypeVar

from confluent_kafka import IsolationLevel, TopicCollection, TopicPartition
from confluent_kafka import KafkaError as Cause
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType

from ebbstore.kafka.errors import KafkaError, is_passing
from ebbstore.kafka.handle import CALL_TIMEOUT_S, Handle, KafkaSettings, borrow

T = TypeVar("T")
K = TypeVar("K")


class Admin(Handle[AdminClient]):
    def __init__(self, settings: KafkaSettings, timeout_s: float = CALL_TIMEOUT_S) -> None:
        super().__init__("an admin client", lambda: AdminClient(dict(borrow(settings))))  # type: ignore[arg-type]
        self._timeout_s = timeout_s

    async def topic_id(self, topic: str) -> str | None:
        """In Kafka's text form. Empty if the broker gives none, and None if there is no such topic."""
        topics = TopicCollection([topic])
        try:
            found = await self._ask(
                f"describe topic {topic!r}",
                lambda native: native.describe_topics(topics, request_timeout=self._timeout_s),
            )
        except KafkaError as error:
            if error.code == Cause.UNKNOWN_TOPIC_OR_PART:
                return None
            raise
        id = found.topic_id
        raw = struct.pack(">qq", id.get_most_significant_bits(), id.get_least_significant_bits())
        return base64.urlsafe_b64encode(raw).decode().rstrip("=") if any(raw) else ""

    async def setting(self, topic: str, name: str) -> str | None:
        """None if the broker will not tell."""
        resource = ConfigResource(ResourceType.TOPIC, topic)
        try:
            found = await self._ask(
                f"read the settings of topic {topic!r}",
                lambda native: native.describe_configs([resource], request_timeout=self._timeout_s),
            )
        except KafkaError as error:
            if is_passing(error):
                raise
            return None
        return str(found[name].value) if name in found else None

    async def create(self, topic: str, settings: dict[str, str]) -> None:
        """With one partition and the default replication, unless it exists."""
        wanted = NewTopic(topic, 1, config=settings)
        try:
            await self._ask(
                f"create topic {topic!r} with one partition and {settings}",
                lambda native: native.create_topics([wanted], request_timeout=self._timeout_s),
            )
        except KafkaError as error:
            if error.code != Cause.TOPIC_ALREADY_EXISTS:
                raise

    async def high_watermark(self, topic: str, partition: int) -> int:
        """It lies past open transactions too."""
        found = await self._ask(
            f"find the end of topic {topic!r}",
            lambda native: native.list_offsets(
                {TopicPartition(topic, partition): OffsetSpec.latest()},  # type: ignore[no-untyped-call]
                isolation_level=IsolationLevel.READ_UNCOMMITTED,
                request_timeout=self._timeout_s,
            ),
        )
        return int(found.offset)

    async def _ask(self, job: str, request: Callable[[AdminClient], Mapping[K, Future[T]]]) -> T:
        def ask(native: AdminClient) -> T:
            # Serves the callbacks among the settings, such as a logger.
            native.poll(0)
            (answer,) = request(native).values()
            return answer.result()

        return await self.call(job, ask)
