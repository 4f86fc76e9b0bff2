"""The compacted topic that has each store's last marker."""

import asyncio
from contextlib import aclosing

from confluent_kafka import KafkaError as Cause

from ebbstore.kafka.admin import Admin
from ebbstore.kafka.errors import KafkaError
from ebbstore.kafka.handle import KafkaSettings, borrow
from ebbstore.kafka.source import KafkaSource
from ebbstore.worker import CaughtUp, Log

PARTITION = 0

# Small segments, since the one that is being written is never compacted.
_TOPIC_SETTINGS = {"cleanup.policy": "compact", "segment.bytes": str(16 << 20)}
_READING = {"isolation.level": "read_committed", "fetch.wait.max.ms": 10}


class Progress:
    """It keeps what it has read, so that a later claim reads only the rest."""

    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self.topic = topic
        self._settings = {**borrow(settings), **_READING}
        self._turn = asyncio.Lock()
        self._markers: dict[bytes | None, bytes | None] = {}
        self._position: int | None = None
        self._log = Log()

    async def marker_of(self, transactional_id: str) -> str:
        """Call it once the producer is initialised, which ends any earlier transaction under that id."""
        admin = Admin(self._settings)
        try:
            async with self._turn:
                topic_id = await self._ensure_topic(admin)
                # Another store's open transaction hides all that follows it, so this waits for its end.
                end = await admin.high_watermark(self.topic, PARTITION)
                if (topic_id, end) != (self._log.id, self._position):
                    await self._catch_up(end)
                return (self._markers.get(transactional_id.encode()) or b"").decode()
        finally:
            admin.close()

    async def _ensure_topic(self, admin: Admin) -> str:
        if await admin.topic_id(self.topic) is None:
            await admin.create(self.topic, _TOPIC_SETTINGS)
        if (topic_id := await admin.topic_id(self.topic)) is None:
            message = f"The progress topic {self.topic!r} is not ready yet."
            raise KafkaError("KAFKA_FAILED", message, Cause.LEADER_NOT_AVAILABLE)
        if (policy := await admin.setting(self.topic, "cleanup.policy")) not in (None, "compact"):
            found = (
                f"The progress topic {self.topic!r} has cleanup.policy={policy}, so it would lose markers."
            )
            raise KafkaError("TOPIC_UNSUITABLE", f"{found} Set it to compact.")
        return topic_id

    async def _catch_up(self, end: int) -> None:
        try:
            await self._read(end)
        except KafkaError as error:
            if error.reason != "POSITION_LOST":
                raise
            self._markers, self._position, self._log = {}, None, Log()
            await self._read(end)

    async def _read(self, end: int) -> None:
        source = KafkaSource(self._settings, self.topic, PARTITION, bounded=end)
        async with aclosing(source.resume(self._position, self._log)) as batches:
            log = self._log
            async for batch in batches:
                if isinstance(batch, Log):
                    log = batch
                elif isinstance(batch, CaughtUp):
                    self._position, self._log = batch.position, log
                else:
                    self._markers.update((record.key, record.value) for record in batch)
                    self._position, self._log = batch[-1].offset + 1, log
