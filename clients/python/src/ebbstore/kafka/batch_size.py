"""The size of the producers' batches.

A broker refuses a batch that is too large as a whole, and librdkafka does not split it. So batches stay below
the topics' limit. A refused one then holds a single message, and the others keep their order.
"""

from collections.abc import Set
from functools import partial

from ebbstore.kafka.admin import Admin
from ebbstore.kafka.errors import patiently
from ebbstore.kafka.handle import CALL_TIMEOUT_S, KafkaSettings

_DEFAULT_BYTES = 1_000_000
# More than a batch adds to its only message, so that a message over the limit is over the batch size too.
_FRAMING_BYTES = 256


class BatchSize:
    def __init__(self, settings: KafkaSettings, patience_s: float) -> None:
        self.bytes = int(str(settings.get("batch.size", _DEFAULT_BYTES)))
        self._settings, self._patience_s = settings, patience_s
        self._fitted: set[str] = set()

    async def fit(self, topics: Set[str]) -> None:
        """Asks once for the limit of each topic."""
        if topics <= self._fitted:
            return
        admin = Admin(self._settings, min(CALL_TIMEOUT_S, self._patience_s))
        try:
            for topic in topics - self._fitted:
                if limit := await patiently(
                    partial(admin.setting, topic, "max.message.bytes"), self._patience_s
                ):
                    self.bytes = max(1, min(self.bytes, int(limit) - _FRAMING_BYTES))
                self._fitted.add(topic)
        finally:
            admin.close()

    async def shrink(self, topics: Set[str], refused_bytes: int) -> None:
        """Batches of that size were refused, so a limit has changed or could not be read."""
        self._fitted -= topics
        await self.fit(topics)
        if self.bytes >= refused_bytes:
            self.bytes = max(1, refused_bytes // 2)
