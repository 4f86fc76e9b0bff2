"""Confluent's clients block, so each gets a thread, which makes those calls."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeAlias, TypeVar

from confluent_kafka import KafkaException

from ebbstore.kafka.errors import failed_to

T = TypeVar("T")
Native = TypeVar("Native")

KafkaSettings: TypeAlias = Mapping[str, object]
"""Those of librdkafka, such as `bootstrap.servers`."""

CALL_TIMEOUT_S = 5

_OF_ONE_ROLE = ("on_commit", "on_delivery", "delivery.report.only.error", "default.topic.config")


def borrow(settings: KafkaSettings) -> KafkaSettings:
    """A client's settings for one of another kind, which then ignores those of no use to it in silence."""
    return {**{name: value for name, value in settings.items() if name not in _OF_ONE_ROLE}, "log_level": 3}


class Handle(Generic[Native]):
    def __init__(self, role: str, create: Callable[[], Native]) -> None:
        try:
            self.native = create()
        except KafkaException as error:
            raise failed_to(f"set up {role}", error.args[0]) from None
        self._thread = ThreadPoolExecutor(1, "ebbstore-kafka")

    async def call(self, job: str, work: Callable[[Native], T]) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(work, self.native))
        except KafkaException as error:
            raise failed_to(job, error.args[0]) from None

    def close(self) -> asyncio.Future[None]:
        """It closes whether or not this is awaited."""

        def dispose() -> None:
            try:
                self._finish()
            finally:
                # The last reference, whose end waits for the library's threads.
                del self.native

        closing = self._thread.submit(dispose)
        self._thread.shutdown(wait=False)
        return asyncio.shield(asyncio.wrap_future(closing))

    def _finish(self) -> None:
        """Runs on the thread, after all calls."""
